//! Distances against their definitions.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;

use lookalike::space::simd;
use serde_json::{Value, json};

use crate::random::{Draw, collections};
use crate::{pack, space};

fn distance(settings: &Value, a: &Value, b: &Value) -> f64 {
    let space = space(settings);
    space.distance(&pack(&*space, a).unwrap(), &pack(&*space, b).unwrap())
}

#[test]
fn agree_with_scipy_pot_tslearn_rapidfuzz_and_apted() {
    for line in include_str!("oracle.ndjson").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let (found, expected) =
            (distance(&case["space"], &case["a"], &case["b"]), case["distance"].as_f64().unwrap());
        assert!((found - expected).abs() <= 1e-12 * (1.0 + expected), "{found} for {line}");
    }
}

#[test]
fn are_as_the_manual_shows() {
    let rows: Vec<_> = include_str!("../../docs/spaces.md")
        .lines()
        .filter(|line| line.starts_with("| `{"))
        .collect();
    assert_eq!(rows.len(), 12);
    for row in rows {
        let cell = |at| {
            serde_json::from_str::<Value>(row.split('|').nth(at).unwrap().trim_matches([' ', '`']))
                .unwrap()
        };
        assert!(
            (distance(&cell(1), &cell(2), &cell(3)) - cell(4).as_f64().unwrap()).abs() < 1e-12,
            "{row}"
        );
    }
}

#[test]
fn a_window_widens_to_the_difference_in_length() {
    let mut draw = Draw { rng: fastrand::Rng::with_seed(0), style: 1 };
    for round in 0..300 {
        let (n, m, window) = (draw.rng.usize(1..150), draw.rng.usize(1..150), draw.rng.usize(..40));
        let m = if round % 2 == 0 { m } else { n + m % 5 };
        let (a, b) = (draw.points(n, 2), draw.points(m, 2));
        let (mut costs, mut matches) =
            (vec![vec![f64::INFINITY; m + 1]; n + 1], vec![vec![0; m + 1]; n + 1]);
        costs[0][0] = 0.0;
        for (i, j) in (0..n).flat_map(|i| (0..m).map(move |j| (i, j))) {
            let square: f64 =
                a[i].iter().zip(&b[j]).map(|(&x, &y)| (f64::from(x) - f64::from(y)).powi(2)).sum();
            let inside = i.abs_diff(j) <= window.max(n.abs_diff(m));
            if inside {
                costs[i + 1][j + 1] =
                    square + costs[i][j].min(costs[i][j + 1]).min(costs[i + 1][j]);
            }
            let matched = matches[i][j] + u32::from(inside && square.sqrt() <= 0.5);
            matches[i + 1][j + 1] = matched.max(matches[i][j + 1]).max(matches[i + 1][j]);
        }
        let (a, b) = (json!({"series": a}), json!({"series": b}));
        assert_eq!(distance(&json!({"kind": "dtw", "window": window}), &a, &b), costs[n][m].sqrt());
        let lcss = json!({"kind": "lcss", "epsilon": 0.5, "window": window});
        assert_eq!(distance(&lcss, &a, &b), 1.0 - f64::from(matches[n][m]) / n.min(m) as f64);
    }
}

#[test]
fn a_matrix_keeps_axes_in_very_different_units() {
    let qfd = json!({"kind": "qfd", "dims": 3, "matrix": [[1e20, 0, 0], [0, 0, 0], [0, 0, 1e-4]]});
    let found = distance(&qfd, &json!({"vector": [1, 5, 0]}), &json!({"vector": [1, 9, 300]}));
    assert!((found - 3.0).abs() < 1e-12, "{found}");
}

#[test]
fn are_finite_symmetric_and_zero_between_equals() {
    for collection in collections(12) {
        let (space, name) = (&collection.space, &collection.name);
        for a in &collection.words {
            assert_eq!(space.distance(a, a).to_bits(), 0, "{name}");
            assert_eq!(&space.pack(space.unpack(a).unwrap()).unwrap(), a, "{name}");
            for b in &collection.words {
                let distance = space.distance(a, b);
                assert!(
                    distance.is_finite() && distance.is_sign_positive(),
                    "{distance} in {name}"
                );
                assert_eq!(distance, space.distance(b, a), "{name}");
            }
        }
    }
}

/// The level is fixed for a process, so the test runs itself once for each.
#[test]
fn have_the_same_bits_on_every_simd_level() {
    let mut hasher = DefaultHasher::new();
    for collection in collections(10) {
        collection.words.iter().for_each(|item| {
            collection.space.distance(&collection.words[0], item).to_bits().hash(&mut hasher)
        });
    }
    let digest = hasher.finish().to_string();
    if let Ok(expected) = std::env::var("EXPECTED_DIGEST") {
        return assert_eq!(digest, expected);
    }
    for name in simd::available().into_iter().map(simd::name) {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .arg("have_the_same_bits")
            .env("LOOKALIKE_SIMD", name)
            .env("EXPECTED_DIGEST", &digest);
        assert!(command.output().unwrap().status.success(), "distances differ on {name}");
    }
}
