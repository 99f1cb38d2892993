//! A library's tasks and timers belong to the program's runtime, whichever name started it.

use std::future::pending;
use std::time::Duration;

use tower::{ServiceBuilder, ServiceExt};
use wakeline::runtime::{Builder, Handle};
use wakeline_testkit::watchdog;

use crate::{client, echo, serve};

#[test]
fn towers_timeout_follows_the_paused_clock_with_or_without_a_tokio_context() {
    const HOUR: Duration = Duration::from_secs(3600);
    for with_context in [false, true] {
        watchdog(move || {
            let mut builder = Builder::new_current_thread();
            if with_context {
                builder.tokio_context();
            }
            builder.start_paused(true).build().unwrap().block_on(async {
                let start = wakeline::time::Instant::now();
                let service = ServiceBuilder::new()
                    .buffer(1)
                    .timeout(HOUR)
                    .service_fn(|()| pending::<std::io::Result<()>>());
                let error = service.oneshot(()).await.unwrap_err();
                assert!(error.is::<tower::timeout::error::Elapsed>());
                assert_eq!(start.elapsed(), HOUR);
            });
        });
    }
}

on_every_runtime! {
    async fn a_dump_shows_the_tasks_that_libraries_spawned() {
        let client = client().build().unwrap();
        client.post(serve(echo()).await).send().await.unwrap();
        let dump = Handle::current().dump().to_string();
        assert!(dump.contains("axum-") && dump.contains("hyper-util-"), "{dump}");
    }
}
