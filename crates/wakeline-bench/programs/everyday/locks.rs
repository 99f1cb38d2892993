//! Each kind of lock, free and contended.

use std::hint::black_box;
use std::sync::Arc;

use tokio::sync::{Barrier, Mutex, Notify, OnceCell, RwLock, Semaphore};

use crate::Run::Task;
use crate::harness::{in_tasks, measure, requeue};
use crate::{Workloads, each};

pub const ALL: Workloads = &[
    ("mutex_free", Task(|| Box::pin(free_mutex()))),
    ("mutex_contended", Task(|| Box::pin(contended_mutex()))),
    ("rwlock_reads", Task(|| Box::pin(rwlock(usize::MAX)))),
    ("rwlock_mixed", Task(|| Box::pin(rwlock(10)))),
    ("semaphore", Task(|| Box::pin(semaphore()))),
    ("notify_ping_pong", Task(|| Box::pin(notify()))),
    ("barrier", Task(|| Box::pin(barrier()))),
    ("once_cell", Task(|| Box::pin(once_cell()))),
];

/// 32 tasks each take 200 turns on what they share.
async fn in_turns<T, F>(shared: T, turn: fn(Arc<T>, usize) -> F) -> f64
where
    T: Send + Sync + 'static,
    F: Future<Output = ()> + Send + 'static,
{
    let shared = Arc::new(shared);
    let task = || {
        let shared = shared.clone();
        async move {
            for number in 1..=200 {
                turn(shared.clone(), number).await;
            }
            200
        }
    };
    measure(|| in_tasks(32, task)).await
}

async fn free_mutex() -> f64 {
    let mutex = Mutex::new(0_u64);
    each(10_000, || async { *black_box(&mutex).lock().await += 1 }).await
}

async fn contended_mutex() -> f64 {
    in_turns(Mutex::new(0), |mutex, number| async move {
        let mut holder = mutex.lock().await;
        *holder = number;
        requeue().await;
        assert_eq!(*holder, number);
    })
    .await
}

async fn rwlock(turns_per_write: usize) -> f64 {
    in_turns(
        (RwLock::new(0), turns_per_write),
        |shared, number| async move {
            if number % shared.1 == 0 {
                *shared.0.write().await += 2;
            } else {
                let value = shared.0.read().await;
                requeue().await;
                assert_eq!(*value % 2, 0_u64);
            }
        },
    )
    .await
}

async fn semaphore() -> f64 {
    in_turns(Semaphore::new(8), |semaphore, _| async move {
        let _permit = semaphore.acquire_owned().await.unwrap();
        requeue().await;
    })
    .await
}

async fn barrier() -> f64 {
    in_turns(Barrier::new(32), |barrier, _| async move {
        barrier.wait().await;
    })
    .await
}

async fn notify() -> f64 {
    let pair = Arc::new((Notify::new(), Notify::new()));
    let far = pair.clone();
    tokio::spawn(async move {
        loop {
            far.0.notified().await;
            far.1.notify_one();
        }
    });
    each(2_000, || async {
        pair.0.notify_one();
        pair.1.notified().await;
    })
    .await
}

async fn once_cell() -> f64 {
    let cell = OnceCell::new();
    each(10_000, || async {
        assert_eq!(*black_box(&cell).get_or_init(|| async { 7 }).await, 7);
    })
    .await
}
