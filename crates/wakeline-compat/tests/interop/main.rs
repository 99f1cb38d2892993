//! tokio-postgres against a real PostgreSQL, with no tokio runtime. Run by `cargo xtask interop`.

#![cfg(all(unix, feature = "tokio"))]

mod postgres;

use tokio_postgres::error::SqlState;
use tokio_postgres::{Config, NoTls};
use wakeline::net::TcpStream;
use wakeline_compat::IntoTokio;

#[test]
#[ignore = "needs PostgreSQL"]
fn queries_run_through_tokio_postgres() {
    let server = postgres::Postgres::start();
    let address = server.address;
    wakeline_testkit::watchdog(move || wakeline::block_on(query(address)));
}

async fn query(address: std::net::SocketAddr) {
    assert!(tokio::runtime::Handle::try_current().is_err());
    let stream = IntoTokio::new(TcpStream::connect(address).await.unwrap());
    let mut config = Config::new();
    config.user("postgres").password(postgres::PASSWORD);
    let (client, connection) = config.connect_raw(stream, NoTls).await.unwrap();
    let connection = wakeline::spawn(connection);

    let sql = "SELECT n, repeat($1, n) FROM generate_series(1, 1000) AS n ORDER BY n";
    let rows = client.query(sql, &[&"ab"]).await.unwrap();
    assert_eq!(rows.len(), 1000);
    for (n, row) in (1..).zip(rows) {
        assert_eq!(row.get::<_, i32>(0), n);
        assert_eq!(row.get::<_, &str>(1), "ab".repeat(n as usize));
    }
    let error = client.query("SELECT 1 / 0", &[]).await.unwrap_err();
    assert_eq!(error.code(), Some(&SqlState::DIVISION_BY_ZERO));

    drop(client);
    connection.await.unwrap().unwrap();
}
