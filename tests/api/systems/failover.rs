//! A failover under load, with real standbys.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use tokio::time::sleep;

use super::cluster::{Cluster, until};
use crate::harness::{Server, ids};
use crate::postgres::{self, Relay};

const WRITERS: usize = 4;

#[derive(Default)]
struct Tally {
    acknowledged: RefCell<Vec<usize>>,
    fresh: Cell<usize>,
    stale: Cell<usize>,
    refused: Cell<usize>,
}

impl Tally {
    async fn write(&self, server: &Server, first: usize) {
        for n in (first..).step_by(WRITERS) {
            match server.put(&format!("c/items/{n}"), json!({"vector": [n]})).await.status {
                200 | 201 => self.acknowledged.borrow_mut().push(n),
                503 => sleep(Duration::from_millis(10)).await,
                status => panic!("a write got {status}"),
            }
        }
    }

    /// Searches for the newest acknowledged item.
    async fn read(&self, server: &Server) {
        loop {
            sleep(Duration::from_millis(2)).await;
            let Some(newest) = self.acknowledged.borrow().last().copied() else { continue };
            let reply = server.post("c/search", json!({"vector": [newest], "k": 1})).await;
            let count = match reply.status {
                200 if ids(&reply.json) == [newest.to_string()] => &self.fresh,
                503 => &self.refused,
                _ => &self.stale,
            };
            count.update(|count| count + 1);
        }
    }

    async fn more_traffic(&self) {
        let writes = self.acknowledged.borrow().len() + 200;
        let reads = self.fresh.get() + 50;
        let is_done =
            async || self.acknowledged.borrow().len() > writes && self.fresh.get() > reads;
        until("writes and reads succeeded", is_done).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs root and PostgreSQL's programs"]
async fn a_failover_loses_no_write_and_gives_no_stale_read() {
    let primary = Cluster::start();
    let heir = primary.standby("heir");
    let laggard = primary.standby("laggard");
    primary.configure("synchronous_standby_names = 'heir'");
    let address = Relay::to(&primary.url()).await;
    let replicas = [(); 3].map(|()| Server::with(&["--database-url", address.url.as_str()]));
    let [one, two, only_read] = &replicas;
    one.put("c", json!({"space": {"kind": "lp", "dims": 1, "p": 2}})).await.expect(201);

    let tally = Tally::default();
    let writes = join_all((0..WRITERS).map(|writer| tally.write([one, two][writer % 2], writer)));
    let reads = join_all(replicas.iter().map(|replica| tally.read(replica)));
    let failover = async {
        tally.more_traffic().await;
        postgres::run(&laggard.url(), "DO $$ BEGIN PERFORM pg_wal_replay_pause(); END $$").await;
        tally.more_traffic().await;
        address.move_to(&laggard.url());
        tokio::task::block_in_place(|| primary.kill());
        sleep(Duration::from_secs(2)).await;
        only_read.get("/readyz").await.expect(503);
        only_read.post("c/search", json!({"vector": [0]})).await.refused(503, "");
        address.move_to(&heir.url());
        tokio::task::block_in_place(|| heir.promote());
        tally.more_traffic().await;
    };
    tokio::select! {
        _ = writes => unreachable!(),
        _ = reads => unreachable!(),
        () = failover => {}
    }

    let Tally { acknowledged, fresh, stale, refused } = tally;
    let acknowledged = acknowledged.into_inner();
    println!(
        "{} writes; reads: {} fresh, {} stale, {} refused",
        acknowledged.len(),
        fresh.get(),
        stale.get(),
        refused.get()
    );
    assert_eq!(stale.get(), 0);
    for replica in &replicas {
        let export = String::from_utf8(replica.get("c/export").await.bytes.into()).unwrap();
        let lost: Vec<_> =
            acknowledged.iter().filter(|n| !export.contains(&format!("\"id\":\"{n}\""))).collect();
        assert!(lost.is_empty(), "{lost:?}");
    }
}
