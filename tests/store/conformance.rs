//! What every back end promises.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, poll_immediate};
use futures_util::{StreamExt, TryStreamExt};
use lookalike::error::Kind;
use lookalike::store::{Changes, Item, Position, Record, Store, Update};

use crate::harness::{Follower, Place, commit, create, dump, in_time, put, record, remove};

macro_rules! suite {
    ($($case:ident),* $(,)?) => {
        mod sqlite {$(
            #[tokio::test(flavor = "multi_thread")]
            async fn $case() {
                super::check(super::Place::sqlite(), super::$case).await;
            }
        )*}
        mod postgres {$(
            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs PostgreSQL"]
            async fn $case() {
                super::check(super::Place::postgres().await, super::$case).await;
            }
        )*}
    };
}

suite![
    names_are_created_listed_and_dropped,
    random_commits_match_a_model,
    foreign_and_pruned_positions_reset,
    chunks_are_bounded_and_come_from_one_view,
    a_staged_collection_replaces_its_namesake,
    writers_take_turns_and_can_catch_up,
    cancelled_writes_are_whole_or_absent,
];

async fn check(place: Place, case: impl AsyncFn(&Place, &dyn Store)) {
    let store = place.open().await;
    in_time(case(&place, &*store)).await;
    store.close().await;
    assert_eq!(store.heads().await.unwrap_err().kind, Kind::Unavailable);
    place.remove().await;
}

async fn names_are_created_listed_and_dropped(_: &Place, store: &dyn Store) {
    let settings = "{\"b\": 1.50,  \"a\": \"'é\"}";
    let created = join_all((0..6).map(|_| store.create("a", settings))).await;
    assert_eq!(created.iter().filter(|outcome| outcome.as_ref().unwrap().1).count(), 1);
    let head = store.head("a").await.unwrap().unwrap();
    assert!(created.into_iter().all(|outcome| outcome.unwrap().0 == head));
    assert_eq!((&*head.name, &*head.definition, head.position.version), ("a", settings, 0));

    for name in ["_z", "B", "it's"] {
        create(store, name).await;
    }
    let names: Vec<_> = store.heads().await.unwrap().into_iter().map(|head| head.name).collect();
    assert_eq!(names, ["B", "_z", "a", "it's"]);

    commit(store, head.uuid, put([record("x", 1, Some(1))])).await;
    assert!(store.drop_collection("a").await.unwrap());
    assert!(!store.drop_collection("a").await.unwrap());
    assert_eq!(store.head("a").await.unwrap(), None);
    assert!(store.begin(head.uuid).await.unwrap().is_none());
    assert!(store.dump(head.uuid).await.unwrap().is_none());
    assert!(store.updates(head.uuid, None).next().await.is_none());
    assert_eq!(store.thumbnail(head.uuid, "x").await.unwrap(), None);
    assert_eq!(store.records_after(head.uuid, "").await.unwrap_err().kind, Kind::NotFound);

    let again = create(store, "a").await;
    assert_ne!(again, head.uuid);
    assert_eq!(dump(store, again).await, []);
}

async fn random_commits_match_a_model(place: &Place, store: &dyn Store) {
    let (uuid, other) = (create(store, "c").await, create(store, "other").await);
    let mut ids = ["a", "B", "é", "😀", "_", "o'k\\", "{,}", "NULL", "10", "9", "a b", "\u{ff5e}"];
    commit(store, other, put(ids.map(|id| record(id, 2, Some(2))))).await;
    let untouched = dump(store, other).await;
    let mut random = fastrand::Rng::with_seed(7);
    let mut model = BTreeMap::<String, Record>::new();
    let mut followers = vec![Follower::default(); 4];
    for step in 1..=60 {
        let mut changes = Changes {
            counts: format!("'{step}"),
            definition: Some(format!("{{\"step\":{step}}}")),
            ..Changes::default()
        };
        random.shuffle(&mut ids);
        for id in &ids[..random.usize(..6)] {
            match (random.u8(..4), model.get_mut(*id)) {
                (0, _) => changes.removed.extend(model.remove(*id).map(|record| record.item.id)),
                (1, Some(record)) => {
                    record.item.metadata = format!("{{\"edit\":{step}}}");
                    changes
                        .edited
                        .push(Item { descriptors: Default::default(), ..record.item.clone() });
                }
                _ => changes.put.push(record(
                    id,
                    random.usize(..5),
                    random.bool().then(|| random.usize(..3)),
                )),
            }
        }
        model.extend(changes.put.iter().map(|record| (record.item.id.clone(), record.clone())));
        let position = commit(store, uuid, changes).await;
        let head = store.head("c").await.unwrap().unwrap();
        assert_eq!((head.position, position.version), (position, step));
        assert_eq!(head.definition, format!("{{\"step\":{step}}}"));
        assert_eq!(head.counts, format!("'{step}"));

        let follower = &mut followers[random.usize(..4)];
        assert_eq!(follower.position.is_none(), follower.catch_up(store, uuid).await);
        assert_eq!(follower.position, Some(position));
        assert!(follower.items.values().eq(model.values().map(|record| &record.item)));
        let preview = |id: &&str| Some((id.to_string(), model.get(*id)?.preview.clone()?));
        let previews = store.previews(uuid, &ids).await.unwrap();
        assert_eq!(previews, ids.iter().filter_map(preview).collect());
        let thumbnail = previews.get(ids[0]).map(|preview| preview.thumbnail.clone());
        assert_eq!(store.thumbnail(uuid, ids[0]).await.unwrap(), thumbnail);
        if step % 10 == 0 {
            store.tidy().await.unwrap();
        }
    }
    let reopened = place.open().await;
    assert!(dump(&*reopened, uuid).await.iter().eq(model.values()));
    assert_eq!(dump(&*reopened, other).await, untouched);
    reopened.close().await;
}

async fn foreign_and_pruned_positions_reset(place: &Place, store: &dyn Store) {
    let uuid = create(store, "c").await;
    let mut followers = Vec::new();
    for changes in [put(["a", "b", "c"].map(|id| record(id, 1, None))), remove("a"), remove("b")] {
        commit(store, uuid, changes).await;
        followers.push(Follower::default());
        followers.last_mut().unwrap().catch_up(store, uuid).await;
    }
    let resets = async |mut follower: Follower| {
        let reset = follower.catch_up(store, uuid).await;
        assert_eq!(follower.ids(), ["c"]);
        reset
    };
    for follower in &followers {
        let Position { version, token } = follower.position.unwrap();
        for position in
            [Position { version, token: !token }, Position { version: version + 9, token }]
        {
            assert!(resets(Follower { position: Some(position), ..follower.clone() }).await);
        }
    }
    for (aged, expected, removals) in [(1, [true, false, false], 1), (2, [true, true, false], 0)] {
        place.sql(&format!("UPDATE positions SET superseded = 0 WHERE version <= {aged}")).await;
        store.tidy().await.unwrap();
        assert_eq!(join_all(followers.iter().cloned().map(resets)).await, expected);
        assert_eq!(place.count("removals").await, removals);
    }
    assert_eq!(place.count("positions").await, 0);

    // However long the head stood, it is a recent position once a commit follows it.
    commit(store, uuid, Changes::default()).await;
    store.tidy().await.unwrap();
    assert!(!resets(followers[2].clone()).await);
    place.sql("UPDATE collections SET version = version + 1000000").await;
    store.tidy().await.unwrap();
    assert!(resets(followers[2].clone()).await);
}

async fn chunks_are_bounded_and_come_from_one_view(_: &Place, store: &dyn Store) {
    let uuid = create(store, "c").await;
    let large = (0..6).map(|n| record(&format!("large{n}"), 750_000, Some(100_000)));
    let all: Vec<_> =
        large.chain((0..4500).map(|n| record(&format!("small{n:04}"), 2, None))).collect();
    commit(store, uuid, put(all.clone())).await;
    let bounded =
        |words: Vec<usize>| words.len() <= 2000 && words.iter().sum::<usize>() * 4 < 8 << 20;

    let mut paged: Vec<Record> = Vec::new();
    while let chunk =
        store.records_after(uuid, paged.last().map_or("", |last| &last.item.id)).await.unwrap()
        && !chunk.is_empty()
    {
        assert!(bounded(chunk.iter().map(|record| word_count(&record.item)).collect()));
        paged.extend(chunk);
    }
    assert!(paged == all);

    let mut follower = Follower::default();
    follower.catch_up(store, uuid).await;
    let (_, records) = store.dump(uuid).await.unwrap().unwrap();
    let mut updates = store.updates(uuid, None);
    updates.next().await.unwrap().unwrap();
    let removed = all.iter().map(|record| record.item.id.clone()).collect();
    commit(store, uuid, Changes { removed, ..put([record("z", 1, None)]) }).await;

    assert!(records.try_concat().await.unwrap() == all);
    let mut count = 0;
    while let Some(Update::Items(items)) = updates.try_next().await.unwrap() {
        assert!(bounded(items.iter().map(word_count).collect()));
        count += items.len();
    }
    assert_eq!(count, all.len());
    assert!(!follower.catch_up(store, uuid).await);
    assert_eq!(follower.ids(), ["z"]);
}

async fn a_staged_collection_replaces_its_namesake(place: &Place, store: &dyn Store) {
    let old = create(store, "c").await;
    commit(store, old, put((0..2500).map(|n| record(&n.to_string(), 1, Some(1))))).await;
    commit(store, old, remove("7")).await;
    let mut staged = Vec::new();
    for _ in 0..4 {
        staged.push(store.stage("{\"new\":1}").await.unwrap());
        commit(store, *staged.last().unwrap(), put([record("new", 1, Some(1))])).await;
    }
    store.discard(staged[2]).await.unwrap();
    place
        .sql(&format!(
            "UPDATE collections SET touched = 0 WHERE uuid IN ('{old}', '{}')",
            staged[3]
        ))
        .await;
    store.tidy().await.unwrap();
    for gone in &staged[2..] {
        assert_eq!(store.publish(*gone, "c").await.unwrap_err().kind, Kind::Conflict);
    }
    assert_eq!(
        store.heads().await.unwrap().iter().map(|head| head.uuid).collect::<Vec<_>>(),
        [old]
    );

    assert!(!store.publish(staged[0], "c").await.unwrap());
    assert!(store.publish(staged[1], "d").await.unwrap());
    store.discard(staged[0]).await.unwrap();
    let head = store.head("c").await.unwrap().unwrap();
    assert_eq!((head.uuid, &*head.definition), (staged[0], "{\"new\":1}"));
    assert!(store.begin(old).await.unwrap().is_none());

    tokio::try_join!(store.tidy(), store.tidy()).unwrap();
    assert_eq!(dump(store, staged[0]).await, [record("new", 1, Some(1))]);
    for (table, count) in
        [("collections", 2), ("items", 2), ("thumbnails", 2), ("positions", 2), ("removals", 0)]
    {
        assert_eq!(place.count(table).await, count, "{table}");
    }
}

async fn writers_take_turns_and_can_catch_up(_: &Place, store: &dyn Store) {
    let uuids = join_all((0..20).map(async |n| create(store, &format!("c{n}")).await)).await;
    join_all(uuids.iter().cycle().take(60).map(async |&uuid| {
        let transaction = store.begin(uuid).await.unwrap().unwrap();
        let mut follower = Follower::default();
        follower.catch_up(store, uuid).await;
        assert_eq!(follower.position, Some(transaction.head().position));
        let next = record(&follower.items.len().to_string(), 1, None);
        transaction.commit(Arc::new(put([next]))).await.unwrap();
    }))
    .await;
    for uuid in uuids {
        assert_eq!(dump(store, uuid).await.len(), 3);
    }
}

async fn cancelled_writes_are_whole_or_absent(_: &Place, store: &dyn Store) {
    let uuid = create(store, "c").await;
    for polls in 1..30 {
        let batch = put((0..200).map(|n| record(&format!("{polls}-{n}"), 4, Some(4))));
        let mut write = Box::pin(commit(store, uuid, batch));
        for _ in 0..polls {
            if poll_immediate(&mut write).await.is_some() {
                break;
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        drop(write);
        let transaction = store.begin(uuid).await.unwrap().unwrap();
        let mut follower = Follower::default();
        follower.catch_up(store, uuid).await;
        assert_eq!(follower.items.len() as i64, transaction.head().position.version * 200);
    }
    commit(store, uuid, Changes::default()).await;
}

fn word_count(item: &Item) -> usize {
    item.descriptors.iter().map(|(_, words)| words.len()).sum()
}
