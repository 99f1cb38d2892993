//! actix-web, which runs a `LocalSet` on a runtime of its own in each worker thread.

use actix_web::{App, HttpServer, web};
use reqwest::Version;
use wakeline_testkit::watchdog;

use crate::{assert_echoes, client};

#[test]
fn actix_web_serves_from_two_workers_and_stops() {
    async fn echo(body: web::Bytes) -> web::Bytes {
        web::block(|| body).await.unwrap()
    }
    watchdog(|| {
        actix_web::rt::System::new().block_on(async {
            let app = || {
                App::new()
                    .app_data(web::PayloadConfig::new(2 << 20))
                    .route("/", web::post().to(echo))
            };
            let server = HttpServer::new(app).workers(2).bind("127.0.0.1:0").unwrap();
            let url = format!("http://{}", server.addrs()[0]);
            let server = server.run();
            let (handle, running) = (server.handle(), actix_web::rt::spawn(server));
            assert_echoes(client().build().unwrap(), url, Version::HTTP_11).await;
            handle.stop(true).await;
            running.await.unwrap().unwrap();
        });
    });
}
