//! The index against the definition.

use bytemuck::Pod;
use lookalike::index::{Collector, IndexSettings, MethodKind, Search, Stage, Table, Words};
use lookalike::memory::{Array, aligned_copy, write_array};
use lookalike::space::{Geometry, Interval};
use serde_json::json;

use crate::random::{Collection, collections};

/// The nearest rows within a radius, by distance and then row. A row offered twice would show
/// twice.
struct Nearest<'a> {
    /// Of every row, since a space may offer only an interval.
    distances: &'a [f64],
    wanted: usize,
    radius: f64,
    hits: Vec<(f64, usize)>,
}

impl Collector for Nearest<'_> {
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
        let exact = self.distances[row];
        assert!(distance.low <= exact && exact <= distance.high);
        if exact > self.radius {
            return;
        }
        self.hits.insert(self.hits.partition_point(|&hit| hit < (exact, row)), (exact, row));
        self.hits.truncate(self.wanted);
    }
}

fn array<T: Pod>(values: &[T]) -> Array<T> {
    let mut bytes = vec![];
    write_array(&mut bytes, values).unwrap();
    Array::take(&mut aligned_copy(&bytes), values.len()).unwrap()
}

/// The bounds that blends add up.
fn check_bounds(search: &mut Search, table: &Table, name: &str) {
    let (Some(mut staged), probe, _) = search.parts(Some(table)) else { return };
    let rows: Vec<_> = (0..table.column().rows() as u32).collect();
    let distances: Vec<_> =
        rows.iter().map(|&row| probe.distance(table.column().get(row as usize))).collect();
    let mut bounds = vec![0.0; rows.len()];
    for stage in [None, Some(Stage::Fine), Some(Stage::Full)] {
        match stage {
            None => staged.coarse(&mut bounds),
            Some(stage) => staged.tighten(stage, &rows, &mut bounds),
        }
        for (&bound, &distance) in bounds.iter().zip(&distances) {
            assert!(f64::from(bound) <= distance, "{bound} > {distance} in {name}");
        }
    }
}

/// Checks queries from inside and outside the table, and returns the share of rows that they
/// compared.
fn check(collection: &Collection, method: MethodKind) -> f64 {
    let (space, all) = (&*collection.space, collection.items());
    let items = &all[4..];
    let ends = items.iter().scan(0, |end, item| {
        *end += item.words.len() as u64;
        Some(*end)
    });
    let starts: Vec<_> = std::iter::once(0).chain(ends).collect();
    let words = Words { starts: array(&starts), words: array(&collection.words[4..].concat()) };
    let few_pivots = match method {
        MethodKind::PivotTable => matches!(space.geometry(), Geometry::Metric),
        other => matches!(other, MethodKind::PmTree | MethodKind::DIndex | MethodKind::MIndex),
    };
    let mut settings =
        IndexSettings { method: Some(method), bound: None, pivots: few_pivots.then_some(4) };
    let built = settings.build(space).unwrap();
    let model = built.and_then(|method| method.train(space, &items[..items.len().min(64)]));
    let mut bytes = vec![];
    Table::write(space, model.as_ref(), &words, &|_| None, &mut bytes).unwrap();
    let table = Table::open(space, model, words, aligned_copy(&bytes)).unwrap();

    let (mut compared, mut offered) = (0, 0);
    for (number, (&query, every)) in all.iter().zip([1, 3, 1, 1, 2, 1, 1]).enumerate() {
        let mut probe = space.probe(query);
        check_bounds(&mut Search::new(space, query), &table, &collection.name);
        let distances: Vec<_> = items.iter().map(|&item| probe.distance(item)).collect();
        let mut ranked: Vec<_> = distances.iter().copied().zip(0..).step_by(every).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mask = (every > 1).then(|| table.mask(|row| row % every == 0));
        for (wanted, radius) in
            [(1, f64::INFINITY), (10, f64::INFINITY), (100, ranked[5].0), (100, 0.0)]
        {
            let expected: Vec<_> =
                ranked.iter().copied().take(wanted).filter(|hit| hit.0 <= radius).collect();
            let [mut indexed, mut scanned] =
                [(); 2].map(|()| Nearest { distances: &distances, wanted, radius, hits: vec![] });
            let mut search = if number >= 5 {
                Search::from_row(space, &table, number - 4)
            } else {
                Search::new(space, query)
            };
            search.index(&table, mask.as_ref(), &mut indexed);
            (compared, offered) = (compared + search.work.distances, offered + ranked.len());
            search.scan(&table, mask.as_ref(), &mut scanned);
            assert_eq!(indexed.hits, expected, "{method:?} in {}", collection.name);
            assert_eq!(scanned.hits, expected, "scan in {}", collection.name);
        }
    }
    compared as f64 / offered as f64
}

#[test]
fn equals_the_scan_and_the_definition_in_every_space() {
    let sqfd = ["gaussian", "heuristic", "minus"].into_iter().flat_map(|similarity| {
        let settings = json!({"kind": "sqfd", "dims": 3, "similarity": similarity});
        [0, 1, 2, 4, 5].map(|seed| crate::random::collection(&settings, seed, 300))
    });
    for collection in collections(300).chain(sqfd) {
        assert!(check(&collection, MethodKind::PivotTable) <= 1.0, "{}", collection.name);
        if !matches!(collection.space.geometry(), Geometry::Neither) {
            for &method in &MethodKind::ALL[1..] {
                check(&collection, method);
            }
        }
    }
}

#[test]
fn every_method_copes_with_equal_equidistant_and_few_items() {
    let settings = json!({"kind": "jaccard"});
    let equal = |_| json!({"set": ["a"]});
    let equidistant = |number: usize| json!({"set": [number.to_string()]});
    for method in MethodKind::ALL {
        check(&Collection::of(&settings, (0..1500).map(equal)), method);
        check(&Collection::of(&settings, (0..1500).map(equidistant)), method);
        check(&crate::random::collection(&settings, 1, 24), method);
    }
}

#[test]
fn every_method_prunes_in_few_dimensions() {
    let collection = crate::random::collection(&json!({"kind": "lp", "dims": 3, "p": 1}), 1, 6000);
    for method in MethodKind::ALL {
        let share = check(&collection, method);
        assert!(share < 0.4, "{method:?} compared {share}");
    }
}

#[test]
fn a_table_of_several_tiles_of_regions_loses_nothing() {
    for p in [1, 2] {
        let settings = json!({"kind": "lp", "dims": 4, "p": p});
        assert!(
            check(&crate::random::collection(&settings, 1, 35_000), MethodKind::PivotTable) < 0.1
        );
    }
}

#[test]
fn compares_with_few_rows_where_any_bound_prunes() {
    for (dims, p, prunes) in
        [(3, 1, true), (3, 3, true), (30, 3, false), (8, 2, true), (400, 2, true)]
    {
        let settings = json!({"kind": "lp", "dims": dims, "p": p});
        let share = check(&crate::random::collection(&settings, 1, 3000), MethodKind::PivotTable);
        assert_eq!(share < 0.5, prunes, "{share} in {settings}");
    }
}
