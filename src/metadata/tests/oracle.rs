//! Seeded random documents, against the model's naive answers.

use fastrand::Rng;
use itertools::Itertools;
use serde_json::json;

use super::model::{Rule, Value, path, pick};
use super::{Rows, parsed};
use crate::cancel::Cancel;
use crate::metadata::{Cache, Columns, Fields, MergePatch, Metadata, Path};

fn documents(random: &mut Rng, count: usize, depth: usize) -> (Vec<Value>, Rows) {
    let values = (0..count).map(|_| Value::object(random, depth)).collect_vec();
    let texts =
        values.iter().map(|value| Metadata::parse(&value.spell(random)).unwrap().into_text());
    let rows = Rows::new(texts);
    (values, rows)
}

fn tree(text: &str) -> serde_json::Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

#[test]
fn selections_are_right_with_any_budget() {
    for seed in 0..12 {
        let random = &mut Rng::with_seed(seed);
        let count = [0, 1, 64, 130, 130, 700][seed as usize % 6];
        let (values, rows) = documents(random, count, seed as usize % 4);
        let budgets = [0, 20_000, 1 << 24];
        let columns = budgets.map(|bytes| Columns::new(&Cache::new(bytes)));
        for _ in 0..150 {
            let rules = [Rule::any(random, 2), Rule::any(random, 0)];
            let mut filter = parsed(&rules[0].spell(random));
            let used = random.usize(1..=2);
            if used == 2 {
                filter = filter.and(&parsed(&rules[1].spell(random)));
            }
            let text = filter.text();
            let holds = |&row: &usize| {
                rules[..used].iter().all(|rule| rule.holds(&rows.ids[row], &values[row]))
            };
            let expected = (0..count).filter(holds).collect_vec();

            let again = parsed(text);
            let alone =
                (0..count).filter(|&row| again.matches(&rows.ids[row], &rows.metadata[row]));
            assert_eq!(alone.collect_vec(), expected, "{text}");
            for columns in &columns {
                let selection = columns.select(&rows, &filter, &Cancel::default()).unwrap();
                assert_eq!(selection.rows().collect_vec(), expected, "{text}");
                assert_eq!(selection.count(), expected.len());
                assert_eq!(
                    (0..count).filter(|&row| selection.contains(row)).collect_vec(),
                    expected
                );
            }
        }
    }
}

#[test]
fn rows_share_a_group_across_segments_when_their_values_are_equal() {
    let random = &mut Rng::with_seed(1);
    for budget in [0, 1 << 20].repeat(6) {
        let field = path(random);
        let mut seen = vec![];
        for _ in 0..2 {
            let (values, rows) = documents(random, 150, 2);
            let columns = Columns::new(&Cache::new(budget));
            let groups =
                columns.groups(&rows, &Path::parse(&field).unwrap(), &Cancel::default()).unwrap();
            let of_rows = (0..values.len()).map(|row| groups.group(row)).collect_vec();
            assert_eq!(groups.missing(), of_rows.iter().filter(|group| group.is_none()).count());
            assert!(
                of_rows.iter().flatten().sorted().dedup().eq(groups.distinct().iter().sorted())
            );
            seen.extend(values.iter().map(|value| value.at(&field)).zip(of_rows));
        }
        for (values, group) in &seen {
            assert_eq!(values.is_empty(), group.is_none());
            for (other_values, other_group) in &seen {
                assert_eq!(
                    values == other_values,
                    group == other_group,
                    "{values:?} {other_values:?}"
                );
            }
        }
    }
}

#[test]
fn a_projection_shows_its_fields_and_covered_filters_see_no_more() {
    let random = &mut Rng::with_seed(2);
    for _ in 0..2000 {
        let names = (0..random.usize(..4)).map(|_| path(random)).collect_vec();
        let fields = Fields::parse(&names).unwrap();
        let value = Value::object(random, 3);
        let text = value.spell(random);
        let shown = fields.project(&text);

        let split = names.iter().map(|name| name.split('.').collect()).collect_vec();
        let expected = value.visible(&split).unwrap_or(Value::Object(Default::default()));
        let is_expected = parsed(&format!(r#"{{"all":{{"$eq":{}}}}}"#, expected.spell(random)));
        assert!(
            is_expected.matches("", &format!(r#"{{"all":{shown}}}"#)),
            "{names:?} {text} {shown}"
        );
        tree(&shown);

        for _ in 0..5 {
            let filter = parsed(&Rule::any(random, 0).spell(random));
            if filter.paths().iter().all(|path| fields.covers(path)) {
                assert_eq!(filter.matches("1", &shown), filter.matches("1", &text));
            }
        }

        let other_names = (0..random.usize(..4)).map(|_| path(random)).collect_vec();
        let other = Fields::parse(&other_names).unwrap();
        let probe = path(random);
        let is_covered =
            names.iter().any(|name| format!("{probe}.").starts_with(&format!("{name}.")));
        let probe = Path::parse(&probe).unwrap();
        assert_eq!(fields.covers(&probe), is_covered);
        assert_eq!(fields.intersection(&other).covers(&probe), is_covered && other.covers(&probe));
    }
}

#[test]
fn patches_agree_with_a_library() {
    let random = &mut Rng::with_seed(3);
    for _ in 0..3000 {
        let current = Value::object(random, 3).spell(random);
        let patch = Value::object(random, 3).spell(random);
        let mut expected = tree(&current);
        json_patch::merge(&mut expected, &tree(&patch));
        let merged = MergePatch::parse(&patch).unwrap().apply(&current).unwrap();
        assert_eq!(tree(&merged), expected, "{current} {patch}");
    }
}

#[test]
fn damaged_text_causes_no_panic() {
    let random = &mut Rng::with_seed(4);
    let damage = |random: &mut Rng| {
        let mut letters = Value::object(random, 3).spell(random).chars().collect_vec();
        letters.remove(random.usize(..letters.len()));
        letters.truncate(random.usize(..2 * letters.len()));
        String::from_iter(letters)
    };
    let rows = Rows::new((0..500).map(|_| damage(random)));
    let columns = Columns::new(&Cache::new(1 << 20));
    for _ in 0..100 {
        let selected = rows.select(&columns, &Rule::any(random, 1).spell(random));
        assert!(selected.is_sorted());
    }
}

/// More distinct values than a build remembers, with prefixes that many of them share.
#[test]
fn many_similar_strings_are_sorted_and_merged() {
    let random = &mut Rng::with_seed(5);
    let parts = ["https://example.org/", "https://example.org/a", "é", "\0", "\"", "x", ""];
    let mut text = || (0..6).map(|_| pick(random, &parts)).join("");
    let texts = (0..12_000).map(|_| text()).collect_vec();
    let rows = Rows::new(texts.iter().map(|text| json!({"a": text}).to_string()));
    let columns = Columns::new(&Cache::new(1 << 24));
    let rows_where = |test: &dyn Fn(&String) -> bool| texts.iter().positions(test).collect_vec();
    for operand in &texts[11_960..] {
        let select =
            |operator: &str| rows.select(&columns, &json!({"a": {operator: operand}}).to_string());
        assert_eq!(select("$eq"), rows_where(&|text| text == operand));
        assert_eq!(select("$lt"), rows_where(&|text| text < operand));
        assert_eq!(select("$prefix"), rows_where(&|text| text.starts_with(operand)));
    }
    let listed = &texts[..200];
    let filter = json!({"a": {"$in": listed}}).to_string();
    assert_eq!(rows.select(&columns, &filter), rows_where(&|text| listed.contains(text)));
}
