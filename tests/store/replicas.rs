//! Several replicas, and a network that fails.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, poll_immediate};
use lookalike::error::Kind;
use lookalike::store::{Store, open_postgres};

use crate::harness::{Place, commit, create, dump, in_time, put, record};
use crate::postgres::{Link, Relay};

/// A replica that reaches the test's database through a relay.
async fn relayed(place: &Place) -> (Relay, Arc<dyn Store>) {
    let relay = Relay::to(place.url()).await;
    let store = open_postgres(relay.url.as_str()).await.unwrap();
    (relay, store)
}

#[tokio::test]
async fn a_bad_url_is_refused_without_its_password() {
    let urls = ["hunter2", "mysql://u:hunter2@127.0.0.1/d", "postgres://u:hunter2/x@127.0.0.1/d"];
    for url in urls.into_iter().chain(["postgres://u@127.0.0.1/d?sslmode=hunter2"]) {
        let error = open_postgres(url).await.err().unwrap();
        assert_eq!(error.code, "invalid_database_url");
        assert!(!error.message.contains("hunter2"));
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn replicas_migrate_together_and_refuse_a_newer_schema() {
    let place = Place::postgres().await;
    let replicas = join_all((0..5).map(|_| place.open())).await;
    let uuids = join_all(replicas.iter().map(|store| create(&**store, "c"))).await;
    join_all(replicas.iter().zip(&uuids).map(async |(store, &uuid)| {
        for _ in 0..10 {
            let transaction = store.begin(uuid).await.unwrap().unwrap();
            let next = record(&transaction.head().position.version.to_string(), 1, None);
            transaction.commit(Arc::new(put([next]))).await.unwrap();
        }
    }))
    .await;
    assert_eq!(dump(&*replicas[0], uuids[0]).await.len(), 50);

    place.sql("INSERT INTO lookalike_schema VALUES (200)").await;
    assert_eq!(place.try_open().await.err().unwrap().code, "newer_format");
    assert_eq!(place.count("items").await, 50);
    place.remove().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_replica_recovers_from_a_restart_and_listens_again() {
    let place = Place::postgres().await;
    let ((relay, replica), other) = (relayed(&place).await, place.open().await);
    let store = &*replica;
    in_time(store.changed()).await;
    let uuid = create(store, "c").await;
    let transaction = store.begin(uuid).await.unwrap().unwrap();
    dump(store, uuid).await;

    relay.set(Link::Down);
    assert_eq!(store.head("c").await.unwrap_err().kind, Kind::Unavailable);
    let lost = transaction.commit(Arc::new(put([record("lost", 1, None)]))).await;
    assert_eq!(lost.unwrap_err().kind, Kind::Unavailable);
    poll_immediate(store.changed()).await;

    relay.set(Link::Up);
    // This one's idle connection died unnoticed.
    assert_eq!(dump(store, uuid).await, []);
    in_time(store.changed()).await;
    poll_immediate(store.changed()).await;
    let position = commit(&*other, uuid, put([record("a", 1, None)])).await;
    in_time(store.changed()).await;
    assert_eq!(store.head("c").await.unwrap().unwrap().position, position);
    place.remove().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_cut_off_replica_loses_its_lock_and_a_slow_one_keeps_it() {
    let place = Place::postgres().await;
    let ((relay, replica), other) = (relayed(&place).await, place.open().await);
    let store = &*replica;
    let (uuid, slow_uuid) = (create(store, "c").await, create(store, "slow").await);
    let slow = other.begin(slow_uuid).await.unwrap().unwrap();
    let stranded = store.begin(uuid).await.unwrap().unwrap();

    relay.set(Link::Silent);
    // Were these to time out in turn, they would take far longer than `in_time` allows.
    let reads = join_all((0..1000).map(|_| store.head("c")));
    let (reads, _) =
        in_time(async { tokio::join!(reads, commit(&*other, uuid, put([record("a", 1, None)]))) })
            .await;
    assert!(reads.into_iter().all(|read| read.unwrap_err().kind == Kind::Unavailable));

    relay.set(Link::Up);
    let lost = stranded.commit(Arc::new(put([record("lost", 1, None)]))).await;
    assert_eq!(lost.unwrap_err().kind, Kind::Unavailable);
    assert_eq!(dump(store, uuid).await, [record("a", 1, None)]);
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(slow.commit(Arc::default()).await.unwrap().version, 1);
    place.remove().await;
}
