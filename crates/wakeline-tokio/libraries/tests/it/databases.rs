//! sqlx, tokio-postgres and redis, against real servers.

use futures_util::StreamExt;
use redis::AsyncCommands;
use tokio::task::JoinSet;
use wakeline_testkit::Redis;

use crate::payload;
use crate::postgres::{PASSWORD, Postgres};

fn url_of(server: &Postgres) -> String {
    format!("postgres://postgres:{PASSWORD}@{}/postgres", server.address)
}

on_every_runtime! {
    async fn sqlx_shares_a_pool_between_transactions() {
        let server = Postgres::start();
        let pool = sqlx::postgres::PgPoolOptions::new().max_connections(3);
        let pool = pool.connect(&url_of(&server)).await.unwrap();
        sqlx::query("create table numbers (n int8)").execute(&pool).await.unwrap();
        let writers = JoinSet::from_iter((1..=20_i64).map(|n| {
            let pool = pool.clone();
            async move {
                let mut transaction = pool.begin().await.unwrap();
                let insert = sqlx::query("insert into numbers values ($1)").bind(n);
                insert.execute(&mut *transaction).await.unwrap();
                // The others roll back, in a task that their destructor spawns.
                if n % 2 == 0 {
                    transaction.commit().await.unwrap();
                }
            }
        }));
        writers.join_all().await;
        let sum = sqlx::query_scalar::<_, i64>("select sum(n)::int8 from numbers");
        assert_eq!(sum.fetch_one(&pool).await.unwrap(), 110);
        pool.close().await;
    }

    async fn tokio_postgres_pipelines_queries() {
        let server = Postgres::start();
        let connected = tokio_postgres::connect(&url_of(&server), tokio_postgres::NoTls).await;
        let (client, connection) = connected.unwrap();
        let connection = tokio::spawn(connection);
        let bytes = payload(4, 1 << 20);
        let (echo, rows) = tokio::try_join!(
            async { client.query_one("select $1::bytea", &[&bytes]).await },
            client.query("select generate_series(1, 10000)", &[]),
        ).unwrap();
        assert!(echo.get::<_, &[u8]>(0) == bytes);
        assert!(rows.iter().map(|row| row.get::<_, i32>(0)).eq(1..=10_000));
        drop(client);
        connection.await.unwrap().unwrap();
    }

    async fn redis_multiplexes_commands_and_delivers_messages() {
        let server = Redis::start().unwrap();
        let client = redis::Client::open(("127.0.0.1", server.port)).unwrap();
        let config = redis::AsyncConnectionConfig::new()
            .set_connection_timeout(None)
            .set_response_timeout(None);
        let connection = client.get_multiplexed_async_connection_with_config(&config);
        let mut connection = connection.await.unwrap();
        let counters = JoinSet::from_iter((0..200).map(|_| {
            let mut connection = connection.clone();
            async move { connection.incr::<_, _, u32>("count", 1).await.unwrap() }
        }));
        let mut counts = counters.join_all().await;
        counts.sort();
        assert!(counts.into_iter().eq(1..=200));

        let mut subscriber = client.get_async_pubsub().await.unwrap();
        subscriber.subscribe("news").await.unwrap();
        let bytes = payload(5, 1 << 20);
        assert_eq!(connection.publish::<_, _, u32>("news", &bytes).await.unwrap(), 1);
        assert!(subscriber.on_message().next().await.unwrap().get_payload_bytes() == bytes);
    }
}
