//! The index against the definition.

use std::sync::Arc;

use bytemuck::Pod;
use lookalike::index::{Basis, Bound, Collector, Search, Table, Words};
use lookalike::memory::{Array, aligned_copy, write_array};
use lookalike::space::{Geometry, Interval};

use crate::random::{Collection, collections};

/// The nearest rows within a radius, by distance and then row. A row offered twice would show
/// twice.
struct Nearest {
    wanted: usize,
    radius: f64,
    hits: Vec<(f64, usize)>,
}

impl Collector for Nearest {
    fn wanted(&self) -> usize {
        self.wanted
    }

    fn limit(&self) -> f64 {
        self.hits.get(self.wanted - 1).map_or(self.radius, |hit| hit.0)
    }

    fn limit_for(&self, _row: usize) -> Option<f64> {
        Some(self.limit())
    }

    fn has_group_limits(&self) -> bool {
        false
    }

    fn offer(&mut self, row: usize, distance: Interval) {
        assert_eq!(distance.low, distance.high);
        self.hits.insert(
            self.hits.partition_point(|&hit| hit < (distance.low, row)),
            (distance.low, row),
        );
        self.hits.truncate(self.wanted);
    }
}

fn array<T: Pod>(values: &[T]) -> Array<T> {
    let mut bytes = vec![];
    write_array(&mut bytes, values).unwrap();
    Array::take(&mut aligned_copy(&bytes), values.len()).unwrap()
}

/// Checks queries from inside and outside the table, and returns the share of rows that they
/// compared.
fn check(collection: &Collection) -> f64 {
    let (space, all) = (&*collection.space, collection.items());
    let items = &all[4..];
    let ends = items.iter().scan(0, |end, item| {
        *end += item.words.len() as u64;
        Some(*end)
    });
    let starts: Vec<_> = std::iter::once(0).chain(ends).collect();
    let words = Words { starts: array(&starts), words: array(&collection.words[4..].concat()) };
    let hilbert = matches!(space.geometry(), Geometry::Hilbert(_));
    let bound = if hilbert { Bound::Projection } else { Bound::Triangle { pivots: 4 } };
    let (basis, mut bytes) = (Basis::train(space, bound, &items[..64]).map(Arc::new), vec![]);
    Table::write(space, basis.as_ref(), &words, &|_| None, &mut bytes).unwrap();
    let table = Table::open(space, basis, items.len(), aligned_copy(&bytes)).unwrap();

    let (mut compared, mut offered) = (0, 0);
    for (number, (&query, every)) in all.iter().zip([1, 3, 1, 1, 2, 1, 1]).enumerate() {
        let mut probe = space.probe(query);
        let mut ranked: Vec<_> =
            items.iter().map(|&item| probe.distance(item)).zip(0..).step_by(every).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mask = (every > 1).then(|| table.mask(|row| row % every == 0));
        for (wanted, radius) in
            [(1, f64::INFINITY), (10, f64::INFINITY), (100, ranked[5].0), (100, 0.0)]
        {
            let expected: Vec<_> =
                ranked.iter().copied().take(wanted).filter(|hit| hit.0 <= radius).collect();
            let [mut indexed, mut scanned] =
                [(); 2].map(|()| Nearest { wanted, radius, hits: vec![] });
            let mut search = Search::new(space, query);
            if number >= 5 {
                search = search.stored_at(&table, number - 4);
            }
            search.index(&table, &words, mask.as_ref(), &mut indexed);
            (compared, offered) = (compared + search.work.distances, offered + ranked.len());
            search.scan(&table, &words, mask.as_ref(), &mut scanned);
            assert_eq!(indexed.hits, expected, "index in {}", collection.name);
            assert_eq!(scanned.hits, expected, "scan in {}", collection.name);
        }
    }
    compared as f64 / offered as f64
}

#[test]
fn equals_the_scan_and_the_definition_in_every_space() {
    for collection in collections(300) {
        assert!(check(&collection) <= 1.0, "{}", collection.name);
    }
}

#[test]
fn a_table_of_several_tiles_of_regions_loses_nothing() {
    for p in [1, 2] {
        let settings = serde_json::json!({"kind": "lp", "dims": 4, "p": p});
        assert!(check(&crate::random::collection(&settings, 1, 35_000)) < 0.1);
    }
}

#[test]
fn compares_with_few_rows_where_any_bound_prunes() {
    for (dims, p, prunes) in
        [(3, 1, true), (3, 3, true), (30, 3, false), (8, 2, true), (400, 2, true)]
    {
        let settings = serde_json::json!({"kind": "lp", "dims": dims, "p": p});
        let share = check(&crate::random::collection(&settings, 1, 3000));
        assert_eq!(share < 0.5, prunes, "{share} in {settings}");
    }
}
