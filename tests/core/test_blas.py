from concurrent.futures import ThreadPoolExecutor

from mcgui.core.blas import _controller, single_threaded


def threads():
    return {library["num_threads"] for library in _controller().info()}


def test_the_limit_holds_until_the_last_user_leaves():
    usual = threads()
    with single_threaded():
        with single_threaded():
            assert threads() <= {1}
        assert threads() <= {1}
    assert threads() == usual


def test_the_limit_holds_on_whichever_thread_asks():
    def inside():
        with single_threaded():
            return threads()

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(inside).result() | inside() | pool.submit(inside).result() <= {1}
