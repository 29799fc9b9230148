//! Parallel loops over blocks. The data determine the blocks and the order of the reduction, so no result depends
//! on the thread count.

use std::cell::Cell;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::tuning::parallel::{BLOCK_WORK, MAX_THREADS, MIN_PARALLEL_BLOCKS, SPIN_COUNT};

thread_local! {
    /// The limit of the innermost `with_thread_limit` on this thread.
    static THREAD_LIMIT: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Calls `work` on this thread. Every parallel loop that it starts uses at most `threads` threads, this one included.
/// `None` keeps the enclosing limit, and a nested call can only lower it.
pub fn with_thread_limit<R>(threads: Option<usize>, work: impl FnOnce() -> R) -> R {
    struct RestoreLimit(Option<usize>);

    impl Drop for RestoreLimit {
        fn drop(&mut self) {
            THREAD_LIMIT.set(self.0);
        }
    }

    let _guard = RestoreLimit(THREAD_LIMIT.replace(apply_thread_limit(threads)));
    work()
}

/// The smaller of `threads` and the enclosing limit, or `None` if neither is set.
pub fn apply_thread_limit(threads: Option<usize>) -> Option<usize> {
    threads.into_iter().chain(THREAD_LIMIT.get()).min()
}

/// The number of items per block, for `item_count` items that cost `work` multiply-adds in total.
#[inline]
pub fn compute_block_len(item_count: usize, work: usize) -> usize {
    let block_count = work / BLOCK_WORK;
    item_count.div_ceil(if block_count < MIN_PARALLEL_BLOCKS { 1 } else { block_count }).max(1)
}

/// The maximum thread count of a parallel loop, the calling thread included.
#[derive(Clone, Copy, Debug)]
pub struct Parallelism {
    threads: Option<usize>,
}

impl Parallelism {
    /// As many as the enclosing [`with_thread_limit`] allows, or else one for each core.
    pub const ALL: Self = Self { threads: None };

    /// `threads` may exceed the core count. `None` is [`ALL`](Self::ALL).
    pub fn new(threads: Option<usize>) -> Self {
        Self { threads }
    }

    /// Runs every job, and folds the results into `initial` in job order.
    pub fn fold<J: Send, R: Send, A>(
        self,
        jobs: impl ExactSizeIterator<Item = J> + Send,
        work: impl Fn(J) -> R + Sync,
        initial: A,
        combine: impl FnMut(A, R) -> A,
    ) -> A {
        let limit = apply_thread_limit(self.threads);
        let is_parallel = jobs.len() > 1 && limit.is_none_or(|limit| limit > 1);
        let Some(pool) = is_parallel.then(|| get_pool(limit)).flatten() else {
            return with_thread_limit(limit, || jobs.map(work).fold(initial, combine));
        };
        let pool_size = pool.current_num_threads();
        let worker_count = pool_size.min(limit.map_or(usize::MAX, |limit| limit - 1)).min(jobs.len() - 1);
        // A loop nested in a job stays serial, unless the size of the pool already enforces the limit.
        let nested_limit = limit.map(|limit| if limit > pool_size { limit } else { 1 });
        let results: Vec<Option<R>> = (0..jobs.len()).map(|_| None).collect();
        let shared = Mutex::new((jobs.enumerate(), results));
        broadcast_task(pool, worker_count, &|| {
            let mut finished = None;
            loop {
                let mut guard = shared.lock().expect("no job runs under the lock");
                if let Some((index, result)) = finished.take() {
                    guard.1[index] = Some(result);
                }
                let Some((index, job)) = guard.0.next() else { return };
                drop(guard);
                finished = Some((index, with_thread_limit(nested_limit, || work(job))));
            }
        });
        let (_, results) = shared.into_inner().expect("no job runs under the lock");
        results.into_iter().flatten().fold(initial, combine)
    }

    /// Runs every job.
    pub fn for_each<J: Send>(self, jobs: impl ExactSizeIterator<Item = J> + Send, work: impl Fn(J) + Sync) {
        self.fold(jobs, work, (), |(), ()| ());
    }

    /// Runs every job, and collects the results in job order.
    pub fn map<J: Send, R: Send>(
        self,
        jobs: impl ExactSizeIterator<Item = J> + Send,
        work: impl Fn(J) -> R + Sync,
    ) -> Vec<R> {
        self.fold(jobs, work, Vec::new(), |mut all, result| {
            all.push(result);
            all
        })
    }
}

/// Runs `task` on the calling thread and on up to `worker_count` pool threads. The calling thread takes part so
/// that it remains the one that runs callbacks, which Python's signal handling requires.
///
/// Unlike a rayon scope, this waits only for workers that have started. Waking one can take longer than a solve.
#[allow(unsafe_code)]
fn broadcast_task(pool: &ThreadPool, worker_count: usize, task: &(dyn Fn() + Sync)) {
    // SAFETY: a worker uses the task only under the read lock. It is removed below under the write lock, and
    // nothing in between unwinds.
    let static_task = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(task) };
    let shared = Arc::new((RwLock::new(Some(static_task)), Mutex::new(None)));
    let caller_result = catch_unwind(AssertUnwindSafe(|| {
        for shared in std::iter::repeat_n(&shared, worker_count).cloned() {
            pool.spawn(move || {
                let (task_slot, panic) = &*shared;
                if let Ok(task_slot) = task_slot.try_read()
                    && let Some(Err(payload)) = task_slot.map(|task| catch_unwind(AssertUnwindSafe(task)))
                {
                    *panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(payload);
                }
            });
        }
        task();
    }));
    let (task_slot, panic) = &*shared;
    // Workers are at most one block behind, which takes less time than parking this thread.
    let guard =
        (0..SPIN_COUNT).find_map(|_| task_slot.try_write().inspect_err(|_| std::hint::spin_loop()).ok());
    *guard.unwrap_or_else(|| task_slot.write().unwrap_or_else(PoisonError::into_inner)) = None;
    if let Some(payload) =
        caller_result.err().or_else(|| panic.lock().unwrap_or_else(PoisonError::into_inner).take())
    {
        resume_unwind(payload);
    }
}

/// The pool that serves `threads` threads, the caller's included; `None` if that needs no other thread.
///
/// Counts up to the number of cores share one pool, and larger ones are rounded up to a power of two. Threads do
/// not survive a fork, so each child appends its own pools to the list that it inherits.
fn get_pool(threads: Option<usize>) -> Option<&'static ThreadPool> {
    struct Entry {
        process: u32,
        /// `None` stands for the number of cores.
        thread_count: Option<usize>,
        pool: Option<ThreadPool>,
        next: OnceLock<Box<Entry>>,
    }
    static FIRST: OnceLock<Box<Entry>> = OnceLock::new();
    let process = std::process::id();
    let find_or_create = |thread_count: Option<usize>| {
        let mut slot = &FIRST;
        loop {
            if slot.get().is_none() {
                let count_cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
                let size = thread_count.unwrap_or_else(count_cores) - 1;
                let pool =
                    (size > 0).then(|| ThreadPoolBuilder::new().num_threads(size).build().ok()).flatten();
                slot.get_or_init(|| Box::new(Entry { process, thread_count, pool, next: OnceLock::new() }));
            }
            let entry = slot.get()?;
            if (entry.process, entry.thread_count) == (process, thread_count) {
                return entry.pool.as_ref();
            }
            slot = &entry.next;
        }
    };
    let default_pool = find_or_create(None);
    let core_count = 1 + default_pool.map_or(0, ThreadPool::current_num_threads);
    let oversubscribed =
        threads.map(|threads| threads.min(MAX_THREADS)).filter(|&threads| threads > core_count);
    oversubscribed.and_then(|threads| find_or_create(Some(threads.next_power_of_two()))).or(default_pool)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::thread;

    use super::*;

    #[test]
    fn thread_limit_applies_to_nested_loops() {
        for limit in [1, 2, 3] {
            let (active, peak) = (AtomicUsize::new(0), AtomicUsize::new(0));
            let run_job = |_| {
                peak.fetch_max(active.fetch_add(1, SeqCst) + 1, SeqCst);
                thread::sleep(std::time::Duration::from_micros(200));
                active.fetch_sub(1, SeqCst);
            };
            with_thread_limit(Some(limit), || {
                Parallelism::new(Some(8)).for_each(0..8, |_| Parallelism::ALL.for_each(0..8, run_job));
            });
            assert!(peak.into_inner() <= limit);
        }
    }

    #[test]
    fn thread_limit_is_restored_after_a_panic() {
        assert!(catch_unwind(|| with_thread_limit(Some(1), || panic!("expected"))).is_err());
        assert_eq!(apply_thread_limit(None), None);
    }

    #[test]
    fn explicit_thread_count_may_exceed_the_core_count() {
        let thread_count = (thread::available_parallelism().unwrap().get() + 9).min(MAX_THREADS);
        let barrier = Barrier::new(thread_count);
        let ids = Parallelism::new(Some(thread_count)).map(0..thread_count, |_| {
            barrier.wait();
            thread::current().id()
        });
        assert_eq!(HashSet::<_>::from_iter(ids).len(), thread_count);
    }
}
