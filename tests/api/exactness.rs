//! Seeded property tests: whatever the settings, writes and options, hits equal brute force.

use std::sync::Arc;

use fastrand::Rng;
use lookalike::space::simd;
use serde_json::{Value, json};

use crate::harness::{Server, binary};
use crate::model::{Model, Signature, assert_hits, radius_holding};

async fn start(server: &Server, name: &str, settings: Value) -> Model {
    Model {
        space: server.put(name, settings).await.expect(201)["space"].take(),
        items: Default::default(),
    }
}

/// Inserts, replaces and deletes, in bulk and singly.
async fn churn(
    server: &Server,
    name: &str,
    model: &mut Model,
    random: &mut Rng,
    count: usize,
    ids: usize,
) {
    server.post(&format!("{name}/items"), model.add(random, count, ids).into()).await.expect(200);
    for item in model.add(random, 3, ids) {
        assert!(
            server
                .put(&format!("{name}/items/{}", item["id"].as_str().unwrap()), item)
                .await
                .status
                < 300
        );
    }
    let doomed: Vec<_> = (0..count / 8).map(|_| random.usize(..ids).to_string()).collect();
    let deleted = doomed.iter().filter(|id| model.items.remove(*id).is_some()).count();
    assert_eq!(
        server.post(&format!("{name}/items/delete"), json!({"ids": doomed})).await.expect(200)["deleted"],
        deleted
    );
}

/// Returns the distance computations of the kNN query.
async fn check_knn_and_range(server: &Server, name: &str, model: &Model, random: &mut Rng) -> u64 {
    let stored = random
        .choice(model.items.values())
        .map(|(signature, _)| signature.clone())
        .filter(|_| random.bool());
    let query = stored.unwrap_or_else(|| Signature::random(random, model.all_axes().len()));
    let ranking = model.ranking(&query, &model.all_axes(), |_, _| true, None);
    let (k, (radius, inside)) = (random.usize(1..20), radius_holding(&ranking, random.usize(..40)));
    let (mut counts, path) = (vec![], format!("{name}/search"));
    for (option, value, count) in [("k", json!(k), k), ("radius", json!(radius), inside)] {
        let answer =
            server.post(&path, json!({"signature": query.json(), option: value})).await.expect(200);
        assert_hits(&answer, &ranking, 0..count, &model.space);
        let scanned = server
            .post(&path, json!({"signature": query.json(), option: value, "strategy": "scan"}))
            .await;
        assert_eq!(scanned.json["hits"], answer["hits"]);
        assert_eq!(scanned.json["stats"]["distance_computations"], model.items.len());
        counts.push(answer["stats"]["distance_computations"].as_u64().unwrap());
    }
    counts[0]
}

#[tokio::test]
async fn every_function_alpha_bound_and_level_equals_the_definition() {
    for (seed, level) in simd::available().into_iter().enumerate() {
        let mut command = binary();
        command.env("LOOKALIKE_SIMD", simd::name(level));
        let server = Server::launch(command, Arc::new(tempfile::tempdir().unwrap()), vec![]);
        assert!(server.log.lock().unwrap().contains(simd::name(level)));
        let mut random = Rng::with_seed(seed as u64);
        let alphas = if seed == 0 {
            vec![0.001, 0.05, 1.0, 100.0]
        } else {
            vec![[0.001, 2.0, 100.0][seed % 3]]
        };
        let functions = alphas
            .iter()
            .flat_map(|&alpha| [("gaussian", alpha), ("heuristic", alpha)])
            .chain([("minus", 1.0)]);
        for (number, (similarity, alpha)) in functions.enumerate() {
            let (name, dims) = (format!("c{number}"), random.usize(1..6));
            let normalize = similarity == "minus" || random.u8(..4) > 0;
            let space = json!({"kind": "sqfd", "dims": dims, "similarity": similarity, "alpha": alpha, "normalize": normalize});
            let mut model = start(&server, &name, json!({"space": space})).await;
            churn(&server, &name, &mut model, &mut random, 420, 900).await;
            for index in
                [json!({"bound": "projection"}), json!({"bound": "triangle", "pivots": 12})]
            {
                server.patch(&name, json!({"index": index})).await.expect(200);
                server.settle(&name).await;
                let mut computations = 0;
                for _ in 0..3 {
                    churn(&server, &name, &mut model, &mut random, 16, 900).await;
                    for _ in 0..3 {
                        computations +=
                            check_knn_and_range(&server, &name, &model, &mut random).await;
                    }
                }
                // A narrow similarity puts all items about equally far apart, and then no bound
                // helps.
                let wide = match similarity {
                    "gaussian" => alpha < 1.0,
                    "heuristic" => alpha > 10.0,
                    _ => true,
                };
                assert!(
                    !wide || computations < 9 * model.items.len() as u64 / 2,
                    "{space} {index} did not prune"
                );
            }
        }
    }
}

#[tokio::test]
async fn search_stays_exact_through_merges_retraining_and_restarts() {
    let (mut server, mut random) = (Server::start(), Rng::with_seed(5));
    let mut model = start(&server, "c", json!({"space": {"kind": "sqfd", "dims": 3}})).await;
    for round in 0..14 {
        let count = [30, 1500, 200, 2500][round % 4];
        churn(&server, "c", &mut model, &mut random, count, 6000).await;
        match round {
            4 | 9 => server.restart(),
            6 | 12 => server.settle("c").await,
            8 => drop(server.post("c/snapshot", json!({})).await.expect(200)),
            _ => {}
        }
        for _ in 0..3 {
            check_knn_and_range(&server, "c", &model, &mut random).await;
        }
    }
}

#[tokio::test]
async fn every_method_stays_exact_through_writes_filters_groups_and_restarts() {
    let (mut server, mut random) = (Server::start(), Rng::with_seed(6));
    let mut model =
        start(&server, "c", json!({"space": {"kind": "sqfd", "dims": 3, "alpha": 0.05}})).await;
    churn(&server, "c", &mut model, &mut random, 1500, 3000).await;
    let analysis =
        server.post("c/analysis", json!({"alphas": [0.05], "methods": true})).await.expect(200);
    let methods = analysis["rows"][0]["methods"].as_object().unwrap();
    assert_eq!(methods.len(), 7);
    for (method, cost) in methods {
        assert!(
            cost["distance_computations"].as_f64().unwrap() < 0.7 * model.items.len() as f64,
            "{method}: {cost}"
        );
        assert!(cost["bytes"].as_u64() > Some(0));
        let changed = server.patch("c", json!({"index": {"method": method}})).await.expect(200);
        assert_eq!(changed["index"]["method"], *method);
        server.settle("c").await;
        for restarts in [false, true] {
            churn(&server, "c", &mut model, &mut random, 40, 3000).await;
            if restarts {
                server.restart();
            }
            check_knn_and_range(&server, "c", &model, &mut random).await;
            for group_by in [None, Some("product")] {
                let query = Signature::random(&mut random, 3);
                let in_shop = |_: &str, metadata: &Value| metadata["shop"] == "a";
                let ranking = model.ranking(&query, &model.all_axes(), in_shop, group_by);
                let body = json!({"signature": query.json(), "filter": {"shop": "a"}, "group_by": group_by});
                assert_hits(
                    &server.post("c/search", body.clone()).await.expect(200),
                    &ranking,
                    0..10,
                    &body,
                );
            }
        }
    }
}

#[tokio::test]
async fn combinations_of_options_equal_brute_force() {
    type Passes = fn(&Value) -> bool;
    let filters: [(Value, Passes); 5] = [
        (json!({}), |_| true),
        (json!({"shop": "a"}), |m| m["shop"] == "a"),
        (json!({"n": {"$lt": 6}}), |m| m["n"].as_u64() < Some(6)),
        (json!({"shop": "nowhere"}), |_| false),
        (
            json!({"$or": [{"product": {"$exists": false}}, {"n": {"$gte": 900}, "shop": {"$ne": "b"}}]}),
            |m| m.get("product").is_none() || (m["n"].as_u64() >= Some(900) && m["shop"] != "b"),
        ),
    ];
    let aspects: [(_, &[usize]); 4] = [
        ("all", &[0, 1, 2, 3, 4, 5, 6]),
        ("color", &[0, 1, 2]),
        ("layout", &[0, 1, 2, 3, 4]),
        ("structure", &[0, 3, 4, 5, 6]),
    ];
    let (server, mut random) = (Server::start(), Rng::with_seed(11));
    let mut model = start(&server, "c", json!({})).await;
    churn(&server, "c", &mut model, &mut random, 2600, 4000).await;
    for round in 0..160 {
        if round % 40 == 10 {
            server.settle("c").await;
            churn(&server, "c", &mut model, &mut random, 40, 4000).await;
        }
        let ((filter, passes), (aspect, axes)) =
            (&filters[random.usize(..5)], aspects[random.usize(..4)]);
        let group_by =
            [None, None, Some("shop"), Some("product"), Some("absent")][random.usize(..5)];
        let by_id = random.choice(model.items.keys()).filter(|_| random.bool());
        let query =
            by_id.map_or_else(|| Signature::random(&mut random, 7), |id| model.items[id].0.clone());
        let allowed =
            |id: &str, metadata: &Value| passes(metadata) && by_id.is_none_or(|own| own != id);
        let ranking = model.ranking(&query, axes, allowed, group_by);
        let (k, offset) = (random.usize(1..30), random.usize(..3) * 4);
        let radius = random.bool().then(|| radius_holding(&ranking, random.usize(..40)));
        let body = json!({
            "id": by_id, "signature": by_id.is_none().then(|| query.json()), "k": k, "offset": offset,
            "radius": radius.map(|(radius, _)| radius), "filter": filter, "group_by": group_by, "aspect": aspect,
        });
        let answer = server.post("c/search", body.clone()).await.expect(200);
        let inside = radius.map_or(usize::MAX, |(_, inside)| inside);
        assert_hits(&answer, &ranking, offset.min(inside)..inside.min(offset + k), &body);
        assert_eq!(answer["truncated"], radius.is_some() && inside > offset + k, "{body}");
    }
}

#[tokio::test]
async fn duplicates_are_the_connected_groups() {
    let (server, mut random) = (Server::start(), Rng::with_seed(3));
    let mut model = start(&server, "c", json!({"space": {"kind": "sqfd", "dims": 3}})).await;
    churn(&server, "c", &mut model, &mut random, 500, 900).await;
    server.settle("c").await;
    churn(&server, "c", &mut model, &mut random, 30, 900).await;
    for (radius, shop) in [(0.0, None), (0.12, None), (0.16, Some("a"))] {
        let items: Vec<_> = model
            .items
            .iter()
            .filter(|(_, item)| shop.is_none_or(|shop| item.1["shop"] == shop))
            .collect();
        let mut labels: Vec<_> = (0..items.len()).collect();
        for (a, b) in (0..items.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let (low, high) = (labels[a].min(labels[b]), labels[a].max(labels[b]));
            if low != high && model.distance(&items[a].1.0, &items[b].1.0, &[0, 1, 2]) <= radius {
                labels.iter_mut().filter(|label| **label == high).for_each(|label| *label = low);
            }
        }
        let members = |label| {
            items
                .iter()
                .zip(&labels)
                .filter(|(_, own)| **own == label)
                .map(|(item, _)| item.0)
                .collect()
        };
        let expected: Vec<Vec<_>> =
            (0..items.len()).map(members).filter(|group: &Vec<_>| group.len() > 1).collect();
        assert!(expected.len() > 5);

        let body = json!({"radius": radius, "filter": shop.map(|shop| json!({"shop": shop}))});
        let found = server.post("c/duplicates", body).await.expect(200);
        let groups = found["groups"].as_array().unwrap();
        assert_eq!(
            groups.iter().map(|group| group["ids"].clone()).collect::<Value>(),
            json!(expected)
        );
        for group in groups {
            let pairs = group["pairs"].as_array().unwrap();
            assert_eq!(pairs.len() + 1, group["ids"].as_array().unwrap().len());
            assert!(pairs.iter().all(|pair| pair["distance"].as_f64().unwrap() <= radius));
        }
    }
}

#[tokio::test]
async fn duplicates_do_not_depend_on_the_number_of_threads() {
    let mut random = Rng::with_seed(4);
    // Crowded near the origin and sparse far from it.
    let mut point = || [(); 2].map(|()| (random.f64().powi(3) * 200.0).round());
    let items: Vec<_> =
        (0..1500).map(|id| json!({"id": id.to_string(), "vector": point()})).collect();
    let mut answers = vec![];
    for threads in ["1", "3"] {
        let server = Server::with(&["--threads", threads]);
        server.fill("c", json!({"space": {"kind": "lp", "dims": 2, "p": 1}}), &items).await;
        answers.push(server.post("c/duplicates", json!({"radius": 3})).await.expect(200));
    }
    let sizes: Vec<_> = answers[0]["groups"]
        .as_array()
        .unwrap()
        .iter()
        .map(|g| g["ids"].as_array().unwrap().len())
        .collect();
    assert!(sizes.len() > 50 && sizes.iter().any(|&size| size > 200), "{sizes:?}");
    assert_eq!(answers[0], answers[1]);
}

#[tokio::test]
async fn extreme_numbers_give_the_hits_of_the_scan() {
    let (server, mut random) = (Server::start(), Rng::with_seed(9));
    for (number, (similarity, normalize)) in
        [("gaussian", true), ("heuristic", false), ("minus", true)].iter().enumerate()
    {
        let mut item = |id: usize| {
            let mut signature = Signature::random(&mut random, 2);
            let size = [1e-30, 1e-6, 1e6, 1e30].get(id % 50).copied().unwrap_or(1.0);
            signature.centroids.iter_mut().flatten().for_each(|value| *value *= size);
            signature
                .weights
                .iter_mut()
                .for_each(|weight| *weight *= [1e-35, 1e35].get(id % 61).unwrap_or(&1.0));
            json!({"id": id.to_string(), "signature": signature.json()})
        };
        let space =
            json!({"kind": "sqfd", "dims": 2, "similarity": similarity, "normalize": normalize});
        let name = format!("c{number}");
        server
            .fill(&name, json!({"space": space}), &(0..400).map(&mut item).collect::<Vec<_>>())
            .await;
        for id in (0..8).chain(60..64).map(|id| id.to_string()) {
            let indexed =
                server.post(&format!("{name}/search"), json!({"id": id})).await.expect(200);
            let scanned = server
                .post(&format!("{name}/search"), json!({"id": id, "strategy": "scan"}))
                .await
                .expect(200);
            assert_eq!(indexed["hits"], scanned["hits"], "{space}, {id}");
            assert!(
                indexed["hits"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .all(|hit| hit["distance"].as_f64() >= Some(0.0))
            );
        }
    }
}
