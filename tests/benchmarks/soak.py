"""Ten minutes flat out with the window open. A run that reaches the limit on episodes is reset and run again."""

import numpy as np
import psutil

from tests.benchmarks.window import frame_gaps, open_app


def measure():
    app, process, minutes, peak, restarts = open_app(), psutil.Process(), [], 0, 0
    app.type("run.episodes", "10000000")
    app.press("F")
    for _ in range(10):
        gaps = []
        for _ in range(30):
            if not app.frame.running:
                restarts += app.frame.step > 0
                app.press("Ctrl+R", "Space")
            gaps.extend(frame_gaps(app, 2)[0])
            peak = max(peak, process.memory_info().rss)
        minutes.append((np.quantile(gaps, 0.99), peak))
    app.close()
    yield "runs of ten million episodes", str(restarts), ""
    yield "99% of frames, first and last minute", f"{minutes[0][0]:.0f} and {minutes[-1][0]:.0f} ms", "33 ms"
    yield "peak memory, after two and ten minutes", f"{minutes[1][1] / 1e6:.0f} and {peak / 1e6:.0f} MB", "1 GB"
