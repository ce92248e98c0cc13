//! What the index relies on.

use lookalike::space::Geometry;

use crate::random::collections;

#[test]
fn lower_bounds_and_estimates_hold_the_distance() {
    for collection in collections(24) {
        let (items, name) = (collection.items(), &collection.name);
        for &query in &items[..8] {
            let mut probe = collection.space.probe(query);
            for &item in &items {
                let (distance, mut lower_bounds) = (probe.distance(item), [0.0]);
                assert!(
                    !probe.lower_bounds(item.precomputed, &mut lower_bounds)
                        || f64::from(lower_bounds[0]) <= distance,
                    "{name}"
                );
                assert!(
                    probe.lower_bound(item).is_none_or(|lower_bound| lower_bound <= distance),
                    "{name}"
                );
                for limit in [
                    0.0,
                    distance * 0.5,
                    distance * 0.99,
                    distance,
                    distance * 1.01,
                    f64::MAX,
                    f64::INFINITY,
                ] {
                    let found = probe.estimate(item, limit);
                    assert!(
                        found.low <= distance && distance <= found.high,
                        "{found:?} for {distance} in {name}"
                    );
                }
            }
        }
    }
}

#[test]
fn metrics_obey_the_triangle_inequality() {
    for collection in collections(12)
        .filter(|collection| !matches!(collection.space.geometry(), Geometry::Neither))
    {
        let space = &collection.space;
        let row = |a: &Vec<u32>| {
            collection.words.iter().map(|b| space.metric(space.distance(a, b))).collect()
        };
        let distances: Vec<Vec<f64>> = collection.words.iter().map(row).collect();
        for a in &distances {
            for (between, b) in a.iter().zip(&distances) {
                let holds = a.iter().zip(b).all(|(a, b)| *a <= (b + between) * (1.0 + 1e-9) + 1e-7);
                assert!(holds, "{}", collection.name);
            }
        }
    }
}
