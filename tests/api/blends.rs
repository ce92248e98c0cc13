//! Seeded property tests: a blend over any spaces equals the sum of its terms' own rankings.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::harness::Server;

const NAMES: [&str; 5] = ["default", "plane", "angles", "city", "word"];

fn settings() -> Value {
    json!({
        "space": {"kind": "sqfd", "dims": 2, "alpha": 0.3},
        "descriptors": {
            "plane": {"space": {"kind": "lp", "dims": 3}},
            "angles": {"space": {"kind": "cosine", "dims": 24}},
            "city": {"space": {"kind": "lp", "dims": 4, "p": 1}},
            "word": {"space": {"kind": "edit"}},
        },
    })
}

fn descriptor(name: &str, random: &mut Rng) -> Value {
    let mut numbers = |count| (0..count).map(|_| random.f32() * 4.0 - 2.0).collect::<Vec<_>>();
    match name {
        "default" => {
            json!({"signature": {"weights": [1, 2], "centroids": [numbers(2), numbers(2)]}})
        }
        // Whole numbers, for ties.
        "plane" => json!({"vector": numbers(3).iter().map(|x| x.round()).collect::<Vec<_>>()}),
        "angles" => json!({"vector": numbers(24)}),
        "city" => json!({"vector": numbers(4)}),
        _ => {
            json!({"text": (0..random.usize(..7)).map(|_| random.char('a'..'e')).collect::<String>()})
        }
    }
}

fn item(id: usize, random: &mut Rng) -> Value {
    let mut item = descriptor("default", random);
    item["id"] = json!(id);
    item["metadata"] = json!({"shop": random.usize(..5), "price": random.usize(..100)});
    for name in &NAMES[1..] {
        if *name == "plane" || random.u8(..5) > 0 {
            item["descriptors"][name] = descriptor(name, random);
        }
    }
    item
}

fn term(items: &BTreeMap<String, Value>, random: &mut Rng) -> Value {
    let name = random.choice(NAMES).unwrap();
    let has_it = |item: &&Value| name == "default" || item["descriptors"].get(name).is_some();
    let stored = random.choice(items.values()).filter(has_it).filter(|_| random.bool());
    let mut term =
        stored.map_or_else(|| descriptor(name, random), |item| json!({"id": item["id"]}));
    term["using"] = json!(name);
    term
}

/// Every item that has all the terms' descriptors, by a scan for each term alone.
async fn ranking(server: &Server, terms: &[Value]) -> Vec<(f64, String)> {
    let mut sums: BTreeMap<String, (usize, f64)> = BTreeMap::new();
    for term in terms {
        let mut query = term.clone();
        let weight = query.as_object_mut().unwrap().remove("weight").unwrap().as_f64().unwrap();
        let answer =
            server.post("c/search?k=10000&strategy=scan&metadata=", query).await.expect(200);
        for hit in answer["hits"].as_array().unwrap() {
            let (count, sum) = sums.entry(hit["id"].as_str().unwrap().into()).or_default();
            *count += 1;
            *sum += weight * hit["distance"].as_f64().unwrap();
        }
    }
    let whole = sums.into_iter().filter(|(_, (count, _))| *count == terms.len());
    let mut ranking: Vec<_> = whole.map(|(id, (_, sum))| (sum, id)).collect();
    ranking.sort_by(|a, b| a.partial_cmp(b).unwrap());
    ranking
}

#[tokio::test]
async fn blends_equal_brute_force() {
    let server = Server::start();
    server.put("c", settings()).await.expect(201);
    let mut random = Rng::with_seed(1);
    let mut items = BTreeMap::new();
    for round in 0..24 {
        let count = if round == 2 { 1500 } else { 25 };
        let added: Vec<_> = (0..count).map(|_| item(random.usize(..2500), &mut random)).collect();
        server.post("c/items", added.clone().into()).await.expect(200);
        items.extend(added.into_iter().map(|item| (item["id"].to_string(), item)));
        let doomed = random.choice(items.keys()).unwrap().clone();
        server.delete(&format!("c/items/{doomed}")).await.expect(204);
        items.remove(&doomed);
        if round == 3 {
            server.settle("c").await;
        }

        let mut terms: Vec<_> =
            (0..random.usize(1..5)).map(|_| term(&items, &mut random)).collect();
        for term in &mut terms {
            term["weight"] = json!(random.choice([1.0, 1.0, 0.3, 7.0, 0.0, -0.5, -2.0]));
        }
        let all = ranking(&server, &terms).await;
        for (most_price, is_grouped) in [(100, false), (30, false), (0, false), (60, true)] {
            let mut shops = BTreeSet::new();
            let mut passes = |id: &String| {
                let metadata = &items[id]["metadata"];
                metadata["price"].as_u64() <= Some(most_price)
                    && (!is_grouped || shops.insert(metadata["shop"].as_u64()))
            };

            let k = random.usize(1..20);
            let offset = random.usize(..3);
            let radius = all.get(40).map(|hit| hit.0.abs()).filter(|_| random.bool());
            let expected: Vec<_> = (all.iter().filter(|(_, id)| passes(id)))
                .filter(|(sum, _)| radius.is_none_or(|radius| *sum <= radius))
                .skip(offset)
                .take(k)
                .map(|(sum, id)| json!({"id": id, "distance": sum, "metadata": {}}))
                .collect();
            for strategy in ["index", "scan"] {
                let query = json!({
                    "blend": terms, "k": k, "offset": offset, "radius": radius, "strategy": strategy,
                    "filter": (most_price < 100).then(|| json!({"price": {"$lte": most_price}})),
                    "group_by": is_grouped.then_some("shop"), "metadata": [],
                });
                let answer = server.post("c/search", query.clone()).await.expect(200);
                assert_eq!(answer["hits"], json!(expected), "{query}");
            }
        }
    }
}

#[tokio::test]
async fn a_blend_of_positive_terms_compares_with_few_items_and_a_bad_one_names_its_term() {
    let server = Server::start();
    let mut random = Rng::with_seed(2);
    let items: Vec<_> = (0..3000).map(|id| item(id, &mut random)).collect();
    server.fill("c", settings(), &items).await;
    let answer =
        server.post("c/search", json!({"blend": [{"id": 1}, {"id": 2}]})).await.expect(200);
    assert!(answer["stats"]["distance_computations"].as_u64() < Some(300), "{}", answer["stats"]);

    let blend = |terms: Value| server.post("c/search", json!({"blend": terms}));
    blend(json!([])).await.refused(400, "1 to 16");
    blend(vec![json!({"id": 1}); 17].into()).await.refused(400, "1 to 16");
    blend(json!([{"id": 1}, {"id": "none"}])).await.refused(404, "blend[1].id");
    blend(json!([{"id": 1}, {"vector": [1], "using": "city"}]))
        .await
        .refused(400, "blend[1].vector");
    blend(json!([{"id": 1, "text": ""}])).await.refused(400, "exactly one");
}
