//! The spaces through the real server.

use serde_json::{Value, json};

use crate::harness::{Server, ids, picture, png, shared_data};
use crate::random::{collection, spaces};

#[tokio::test]
async fn every_space_is_searched_grouped_and_restored() {
    let server = Server::start();
    for (number, settings) in spaces().iter().enumerate() {
        let (name, drawn) = (format!("c{number}"), collection(settings, 1, 300));
        let descriptor = |words: &Vec<u32>| json!(drawn.space.unpack(words).unwrap());
        let mut items: Vec<_> = drawn.words.iter().map(descriptor).collect();
        for (row, item) in items.iter_mut().enumerate() {
            (item["id"], item["metadata"]) = (json!(format!("{row:03}")), json!({"odd": row % 2}));
        }
        server.fill(&name, json!({"space": settings}), &items).await;
        let shown = server.get(&name).await.expect(200);
        server.put(&name, json!({"space": shown["space"]})).await.expect(200);
        let restored = server
            .put_file("copy/snapshot", server.get(&format!("{name}/snapshot")).await.bytes)
            .await;
        assert!(restored.status < 300, "{restored:?}");

        let distance = |row: usize| drawn.space.distance(&drawn.words[0], &drawn.words[row]);
        let mut ranked: Vec<_> =
            (1..300).step_by(2).map(|row| (distance(row), format!("{row:03}"))).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let radius = ranked[9].0;
        ranked.retain(|hit| hit.0 <= radius);
        let query = json!({"id": "000", "radius": radius, "filter": {"odd": 1}});
        for name in [&name, "copy"] {
            let answer = server.post(&format!("{name}/search"), query.clone()).await.expect(200);
            assert_eq!(
                ids(&answer),
                ranked.iter().map(|hit| &hit.1).collect::<Vec<_>>(),
                "{settings}"
            );
        }
        let duplicates =
            server.post(&format!("{name}/duplicates"), json!({"radius": 0})).await.expect(200);
        assert!(duplicates["groups"][0]["ids"][1].is_string(), "{settings}");
    }
}

#[tokio::test]
async fn pictures_switch_distance_without_another_upload() {
    let server = Server::start();
    for seed in 0..5 {
        server.put_file(&format!("photos/items/{seed}"), png(picture(seed))).await.expect(201);
    }
    for kind in ["emd", "ptd", "hausdorff", "sqfd"] {
        assert_eq!(
            server.patch("photos", json!({"space": {"kind": kind}})).await.expect(200)["space"]["kind"],
            kind
        );
        let answer = server.post_file("photos/search", png(picture(3))).await.expect(200);
        assert_eq!((ids(&answer)[0], answer["hits"][0]["distance"].as_f64()), ("3", Some(0.0)));
    }
}

/// Each row's class and values.
fn ucr(name: &str, part: &str) -> Vec<(String, Vec<f64>)> {
    let text = std::fs::read_to_string(shared_data(&format!("ucr/{name}_{part}.tsv"))).unwrap();
    let row = |line: &str| {
        let (class, values) = line.split_once('\t').unwrap();
        (class.to_owned(), values.split('\t').map(|value| value.parse().unwrap()).collect())
    };
    text.lines().map(row).collect()
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn published_ucr_error_rates_are_reproduced() {
    let server = Server::start();
    for (set, euclidean, warped) in [
        ("ArrowHead", "0.2000", "0.2971"),
        ("GunPoint", "0.0867", "0.0933"),
        ("Trace", "0.2400", "0.0000"),
    ] {
        let (train, test) = (ucr(set, "TRAIN"), ucr(set, "TEST"));
        let lp = json!({"kind": "lp", "dims": train[0].1.len()});
        for (space, field, published) in
            [(lp, "vector", euclidean), (json!({"kind": "dtw"}), "series", warped)]
        {
            let name = format!("{set}-{field}");
            let item = |(row, (class, values))| json!({"id": format!("{row}"), field: values, "metadata": {"class": class}});
            let items: Vec<Value> = train.iter().cloned().enumerate().map(item).collect();
            server.fill(&name, json!({"space": space}), &items).await;
            let mut wrong = 0;
            for (class, values) in &test {
                let answer = server
                    .post(&format!("{name}/search"), json!({field: values, "k": 1}))
                    .await
                    .expect(200);
                wrong += u32::from(answer["hits"][0]["metadata"]["class"] != *class);
            }
            assert_eq!(format!("{:.4}", f64::from(wrong) / test.len() as f64), published, "{name}");
        }
    }
}
