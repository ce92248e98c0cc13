//! The analysis, checked against the definitions, and the change of settings that acts on it.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::{Method, Server, binary, ids};

/// Centroids of equal weight.
type Signature = Vec<[f32; 2]>;

/// Loose classes, with copies in other classes so that rankings have ties.
fn signatures(count: usize) -> Vec<Signature> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut all: Vec<Signature> = vec![];
    for number in 0..count {
        let fresh = (0..random.usize(2..6))
            .map(|_| [random.f32() + (number % 5) as f32 * 0.3, random.f32()])
            .collect();
        all.push(if number % 11 == 10 { all[number - 3].clone() } else { fresh });
    }
    all
}

fn class(number: usize) -> Option<usize> {
    (!number.is_multiple_of(17)).then_some(number % 5)
}

async fn server_with(signatures: &[Signature]) -> Server {
    let item = |(number, centroids): (usize, &Signature)| {
        let signature = json!({"weights": vec![1; centroids.len()], "centroids": centroids});
        let metadata = class(number).map_or(json!({}), |class| json!({"of": {"class": class}}));
        json!({"id": format!("{number:05}"), "signature": signature, "metadata": metadata})
    };
    let (server, items) =
        (Server::start(), signatures.iter().enumerate().map(item).collect::<Vec<_>>());
    server.fill("c", json!({"space": {"kind": "sqfd", "dims": 2}}), &items).await;
    server
}

fn sqfd(a: &Signature, b: &Signature, similarity: &str, alpha: f64) -> f64 {
    let product = |a: &Signature, b: &Signature| {
        let pair = |(p, q): (&[f32; 2], &[f32; 2])| {
            let d = (f64::from(p[0]) - f64::from(q[0])).hypot(f64::from(p[1]) - f64::from(q[1]));
            if similarity == "gaussian" { (-alpha * d * d).exp() } else { 1.0 / (alpha + d) }
        };
        itertools::iproduct!(a, b).map(pair).sum::<f64>() / (a.len() * b.len()) as f64
    };
    (product(a, a) + product(b, b) - 2.0 * product(a, b)).max(0.0).sqrt()
}

/// The other items with their distances, nearest first.
fn ranking(
    signatures: &[Signature],
    query: usize,
    similarity: &str,
    alpha: f64,
) -> Vec<(f64, usize)> {
    let others = (0..signatures.len()).filter(|&other| other != query);
    let mut ranked: Vec<_> =
        others.map(|o| (sqfd(&signatures[query], &signatures[o], similarity, alpha), o)).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    ranked
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let values: Vec<_> = values.collect();
    values.iter().sum::<f64>() / values.len() as f64
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

#[tokio::test]
async fn dimensionality_and_precision_are_those_of_the_definitions() {
    let signatures = signatures(200);
    let server = server_with(&signatures).await;
    for (similarity, alphas) in
        [("gaussian", [0.001, 1.0, 30.0]), ("heuristic", [100.0, 1.0, 0.05])]
    {
        let request = json!({"alphas": alphas, "similarity": similarity, "label": "of.class"});
        let answer = server.post("c/analysis", request).await.expect(200);
        assert_eq!(
            (&answer["sampled_items"], &answer["similarity"]),
            (&json!(200), &json!(similarity))
        );
        let mut figures = vec![];
        for (index, alpha) in alphas.into_iter().enumerate() {
            let rankings: Vec<_> =
                (0..200).map(|query| ranking(&signatures, query, similarity, alpha)).collect();
            let distances = || rankings.iter().flatten().map(|hit| hit.0);
            let average = mean(distances());
            let rho = average * average
                / (2.0 * mean(distances().map(|distance| (distance - average).powi(2))));
            let precision = mean((0..200).filter(|&query| class(query).is_some()).map(|query| {
                let ranks =
                    (1..).zip(&rankings[query]).filter(|(_, hit)| class(hit.1) == class(query));
                mean((1..).zip(ranks).map(|(found, (rank, _))| f64::from(found) / f64::from(rank)))
            }));
            let row = &answer["rows"][index];
            assert!(
                (number(&row["intrinsic_dimensionality"]) / rho - 1.0).abs() < 0.02,
                "{rho} {row}"
            );
            assert!(
                (number(&row["mean_average_precision"]) - precision).abs() < 1e-9,
                "{precision} {row}"
            );
            let counts = row["histogram"]["counts"].as_array().unwrap().iter().map(number);
            let bins: f64 =
                (0..).zip(counts).map(|(bin, count)| (f64::from(bin) + 0.5) * count / 1e5).sum();
            assert!(
                (bins * number(&row["histogram"]["bin_width"]) / average - 1.0).abs() < 0.01,
                "{average} {row}"
            );
            assert_eq!(row["triangle_violations"], 0);
            for bound in [&row["triangle"], &row["projection"]] {
                assert!((10.0..=199.0).contains(&number(&bound["distance_computations"])), "{row}");
                assert!(number(&bound["speedup"]) > 0.0);
            }
            figures.push((alpha, rho, precision));
        }
        assert!(figures.is_sorted_by_key(|figure| figure.1), "{figures:?}");
        let best = figures.iter().map(|figure| figure.2).fold(0.0, f64::max);
        assert_eq!(
            answer["recommended_alpha"],
            figures.iter().find(|figure| figure.2 >= 0.99 * best).unwrap().0
        );
    }
}

#[tokio::test]
async fn by_default_it_tries_eight_values_and_streams_progress() {
    let server = server_with(&signatures(3)).await;
    let request =
        server.request(Method::POST, "c/analysis").header("accept", "application/x-ndjson");
    let text = request.send().await.unwrap().text().await.unwrap();
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let answer = lines.last().unwrap();
    assert!(lines[0]["progress"]["done"].is_u64(), "{text}");
    assert_eq!(
        (answer["rows"].as_array().unwrap().len(), &answer["recommended_alpha"]),
        (8, &json!(1.0))
    );
    assert!(answer["rows"][0]["mean_average_precision"].is_null());

    let output = binary()
        .args(["analyze", "c", "--alphas", "0.5,8", "--url", &server.url])
        .output()
        .unwrap();
    let table = String::from_utf8(output.stdout).unwrap();
    assert!(
        table.starts_with("ALPHA")
            && table.ends_with("change c --similarity gaussian --alpha 0.5\n"),
        "{table}"
    );

    let run = |arguments: &[&str]| {
        let output = binary().args(arguments).args(["--url", &server.url]).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let compared = run(&["analyze", "c", "--alphas", "0.5", "--methods"]);
    assert!(compared.contains("\npm_tree "), "{compared}");
    let advice = compared.lines().last().unwrap().strip_prefix("Quickest: lookalike ").unwrap();
    run(&advice.split(' ').collect::<Vec<_>>());
    let applied = server.get("c").await.expect(200);
    assert_eq!(applied["index"]["method"].as_str(), advice.rsplit(' ').next());
}

#[tokio::test]
async fn a_large_collection_is_sampled_by_its_seed() {
    let (server, mut random) = (Server::start(), fastrand::Rng::with_seed(2));
    let items: Vec<_> = (0..10_500)
        .map(|id| json!({"id": id.to_string(), "vector": [random.f32(), random.f32()]}))
        .collect();
    server.fill("c", json!({"space": {"kind": "lp", "dims": 2}}), &items).await;
    let analyse = async |request| {
        let answer = server.post("c/analysis", request).await.expect(200);
        assert_eq!((&answer["items"], &answer["sampled_items"]), (&json!(10_500), &json!(10_000)));
        let row = &answer["rows"][0];
        (row["histogram"].clone(), number(&row["projection"]["distance_computations"]))
    };
    let first = analyse(json!({})).await;
    assert!(first.1 < 100.0);
    assert_eq!(analyse(json!({})).await, first);
    assert_ne!(analyse(json!({"seed": 1})).await, first);
}

#[tokio::test]
async fn a_space_without_alpha_gets_one_row_with_the_bounds_that_are_exact() {
    let (server, mut random) = (Server::start(), fastrand::Rng::with_seed(3));
    let spaces = [
        (json!({"kind": "cosine", "dims": 3}), "vector", [true, true]),
        (json!({"kind": "lp", "dims": 3, "p": 1}), "vector", [true, false]),
        (json!({"kind": "dtw"}), "series", [false, false]),
    ];
    for (space, field, exact) in spaces {
        let item = |id: u32| json!({"id": id.to_string(), field: ([(); 3].map(|()| random.f32()))});
        server.fill("c", json!({"space": space}), &(0..60).map(item).collect::<Vec<_>>()).await;
        let answer = server.post("c/analysis", json!({})).await.expect(200);
        let [row] = &answer["rows"].as_array().unwrap()[..] else { panic!("{answer}") };
        assert!(row["alpha"].is_null() && answer["recommended_alpha"].is_null());
        assert_eq!([row["triangle"].is_object(), row["projection"].is_object()], exact, "{row}");
        assert_eq!(row["triangle_violations"] == 0, exact[0], "{row}");
        server.post("c/analysis", json!({"alphas": [1]})).await.refused(400, "alphas");
        server.delete("c").await.expect(204);
    }
}

#[tokio::test]
async fn equal_items_have_no_dimensionality_and_bad_requests_are_refused() {
    let server = server_with(&vec![vec![[1.0, 2.0]]; 3]).await;
    let answer =
        server.post("c/analysis", json!({"similarity": "minus", "label": "of"})).await.expect(200);
    let row = &answer["rows"][0];
    assert!(
        row["intrinsic_dimensionality"].is_null() && row["mean_average_precision"].is_null(),
        "{row}"
    );
    assert_eq!(row["histogram"]["counts"][0], 100_000);
    for (request, cause) in [
        (json!({"alphas": []}), "alphas"),
        (json!({"alphas": vec![1; 33]}), "32"),
        (json!({"alphas": [1, 0]}), "alphas[1]"),
        (json!({"alphas": [1], "similarity": "minus"}), "minus"),
        (json!({"label": "colour"}), "colour"),
        (json!({"alpha": 1}), "alpha"),
    ] {
        server.post("c/analysis", request).await.refused(400, cause);
    }
    server.delete("c/items/00000").await.expect(204);
    server.post("c/analysis", json!({})).await.refused(400, "at least 3");
}

#[tokio::test]
async fn searches_go_on_during_an_analysis_which_stops_when_its_client_leaves() {
    // Large signatures make it minutes of work.
    let server = server_with(
        &signatures(1700)
            .iter()
            .map(|own| {
                (0..16)
                    .flat_map(|step| own.iter().map(move |[x, y]| [x + step as f32, *y]))
                    .collect()
            })
            .collect::<Vec<_>>(),
    )
    .await;
    let request =
        server.request(Method::POST, "c/analysis").header("accept", "application/x-ndjson");
    let running =
        request.json(&json!({"alphas": vec![0.001; 32], "label": "of"})).send().await.unwrap();
    assert_eq!(ids(&server.post("c/search", json!({"id": "00000"})).await.expect(200)).len(), 10);
    let is_idle = async || {
        String::from_utf8_lossy(&server.get("/metrics").await.bytes).contains("\"analysis\"} 0")
    };
    assert!(!is_idle().await);
    drop(running);
    let left = Instant::now();
    while !is_idle().await {
        assert!(left.elapsed() < Duration::from_secs(60), "the analysis went on");
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

/// Whether the hits for the first item are wholly those of this Gaussian.
fn is_under(answer: &Value, signatures: &[Signature], alpha: f64) -> bool {
    let (hits, expected) =
        (answer["hits"].as_array().unwrap(), ranking(signatures, 0, "gaussian", alpha));
    hits.len() == 10
        && hits
            .iter()
            .zip(expected)
            .all(|(hit, (distance, _))| (number(&hit["distance"]) - distance).abs() < 2e-6)
}

#[tokio::test]
async fn during_a_change_each_search_is_wholly_under_the_old_or_the_new_settings() {
    let signatures = signatures(2000);
    let (server, changed) = (server_with(&signatures).await, std::cell::Cell::new(false));
    let search = async || server.post("c/search", json!({"id": "00000"})).await.expect(200);
    let change = async {
        server
            .patch("c", json!({"space": {"alpha": 9}, "index": {"bound": "triangle"}}))
            .await
            .expect(200);
        changed.set(true);
    };
    let watch = async {
        while !changed.get() {
            let answer = search().await;
            assert!(
                is_under(&answer, &signatures, 1.0) != is_under(&answer, &signatures, 9.0),
                "{answer}"
            );
        }
    };
    tokio::join!(change, watch);
    assert!(is_under(&search().await, &signatures, 9.0));
    // Doubling every axis does what four times the α does.
    server.patch("c", json!({"space": {"scales": [2, 2]}})).await.expect(200);
    assert!(is_under(&search().await, &signatures, 36.0));
    server
        .patch("c", json!({"space": {"similarity": "heuristic", "scales": [1, 1]}}))
        .await
        .expect(200);
    let last = ranking(&signatures, 0, "heuristic", 9.0)[9].0;
    assert!((number(&search().await["hits"][9]["distance"]) - last).abs() < 2e-6);
    server.patch("c", json!({"space": {"dims": 3}})).await.refused(400, "space");
}

#[tokio::test]
async fn a_crash_during_a_change_loses_nothing() {
    let signatures = signatures(2000);
    let mut server = server_with(&signatures).await;
    for (alpha, milliseconds) in [(2.0, 10), (3.0, 100), (4.0, 60_000)] {
        let change = server.patch("c", json!({"space": {"alpha": alpha}}));
        let answered =
            tokio::time::timeout(Duration::from_millis(milliseconds), change).await.is_ok();
        server.restart();
        let info = server.get("c").await.expect(200);
        assert!(info["items"] == 2000 && (!answered || info["space"]["alpha"] == alpha), "{info}");
        let answer = server.post("c/search", json!({"id": "00000"})).await.expect(200);
        assert!(is_under(&answer, &signatures, number(&info["space"]["alpha"])), "{answer}");
    }
}
