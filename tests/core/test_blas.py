from threadpoolctl import threadpool_info, threadpool_limits

from mcgui.core.blas import _controller, single_threaded


def threads():
    ours = {library["filepath"] for library in _controller().info()}
    return {library["num_threads"] for library in threadpool_info() if library["filepath"] in ours}


def test_the_limit_holds_until_the_last_user_leaves():
    with threadpool_limits(2):
        before = threads()
        with single_threaded():
            with single_threaded():
                assert threads() <= {1}
            assert threads() <= {1}
        assert threads() == before
