"""Memory and time of `nlp.pipe(n_process=N)`, summed over all processes. Linux only.

python benchmarks/process_memory.py [MODEL] [N_PROCESS]
"""

import multiprocessing
import sys
import threading
import time
from contextlib import suppress

import psutil

import spacy_xmrc


def measure_pss_megabytes() -> list[int]:
    """The proportional set size of this process, then of each descendant."""
    sizes = []
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            sizes.append(process.memory_full_info().pss // 10**6)
    return sizes


def main(model: str = "starter", n_process: str = "2") -> None:
    process_count = int(n_process)
    config = {"questions": {"PLACE": "Where did Mara move?"}}
    nlp = spacy_xmrc.load(model, gpu_id=-1, config=config)
    totals: list[int] = []

    def sample_memory() -> None:
        while True:
            totals.append(sum(measure_pss_megabytes()))
            time.sleep(0.5)

    threading.Thread(target=sample_memory, daemon=True).start()
    start_time = time.perf_counter()
    texts = ["Mara moved to Oslo in 1990."] * 4 * process_count
    for index, _ in enumerate(nlp.pipe(texts, n_process=process_count, batch_size=1), 1):
        if index == process_count:  # every child has answered once
            sizes = measure_pss_megabytes()
    print(f"start method: {multiprocessing.get_start_method()}")
    print(f"PSS while answering: {sum(sizes)} MB {sizes}; peak: {max(totals)} MB")
    print(f"time: {time.perf_counter() - start_time:.0f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
