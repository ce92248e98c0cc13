//! The cache's policy, and the work that a filter takes, counted in rows read.

use std::sync::Arc;
use std::thread;

use itertools::Itertools;

use super::{Rows, parsed};
use crate::cancel::Cancel;
use crate::metadata::{Cache, Columns, Path};

const MEGABYTE: usize = 1 << 20;

/// Asks for a value of one megabyte, and says whether the cache had it.
fn is_kept(cache: &Cache, owner: &Columns, key: &str) -> bool {
    let mut was_kept = true;
    cache.get_or_make(owner, key, || {
        was_kept = false;
        ((), MEGABYTE)
    });
    was_kept
}

/// Rows whose fields `f0`, `f1` and so on all hold the row's number.
fn wide_rows(count: usize, fields: usize) -> Rows {
    let members = |row| (0..fields).map(|field| format!(r#""f{field}":{row}"#)).join(",");
    Rows::new((0..count).map(|row| format!("{{{}}}", members(row))))
}

#[test]
fn the_least_recently_used_leaves_first() {
    let cache = Cache::new(3 * MEGABYTE + MEGABYTE / 2);
    let owner = Columns::new(&cache);
    let kept =
        ["a", "b", "c", "a", "d", "a", "c", "d", "b"].map(|key| is_kept(&cache, &owner, key));
    assert_eq!(kept, [false, false, false, true, false, true, true, true, false]);
}

#[test]
fn what_is_in_use_stays_and_what_cannot_fit_evicts_nothing() {
    let cache = Cache::new(2 * MEGABYTE + MEGABYTE / 2);
    let owner = Columns::new(&cache);
    let held = cache.get_or_make(&owner, "held", || ((), MEGABYTE));
    is_kept(&cache, &owner, "a");
    is_kept(&cache, &owner, "b");
    assert_eq!(*cache.get_or_make(&owner, "large", || (7, 2 * MEGABYTE)), 7);
    drop(held);
    assert!(is_kept(&cache, &owner, "held") && is_kept(&cache, &owner, "b"));
}

#[test]
fn segments_have_their_own_entries_and_free_them() {
    let cache = Cache::new(8 * MEGABYTE);
    let [first, second] = [(); 2].map(|()| Columns::new(&cache));
    assert_eq!(cache.used_bytes(), 0);
    assert!(!is_kept(&cache, &first, "a") && !is_kept(&cache, &second, "a"));
    let value = Arc::downgrade(&cache.get_or_make(&first, "a", || (1, 4)));
    drop(first);
    assert!(value.upgrade().is_none() && is_kept(&cache, &second, "a"));
    drop(second);
    assert_eq!(cache.used_bytes(), 0);
}

#[test]
fn long_values_are_not_copied() {
    let rows = Rows::new((0..2000).map(|row| format!(r#"{{"text":"{row:0800}"}}"#)));
    let cache = Cache::new(MEGABYTE);
    let columns = Columns::new(&cache);
    assert_eq!(rows.select(&columns, r#"{"text":{"$exists":true}}"#).len(), 2000);
    assert!(cache.used_bytes() < 2000);
    assert_eq!(rows.select(&columns, &format!(r#"{{"text":"{:0800}"}}"#, 7)), [7]);
    assert!((2000 * 16..2000 * 20).contains(&cache.used_bytes()));
}

#[test]
fn few_rows_are_found_without_reading_the_others() {
    let item = |row| format!(r#"{{"sku":"s{row}","price":{row},"shop":{}}}"#, row % 2);
    let rows = Rows::new((0..20_000).map(item));
    let columns = Columns::new(&Cache::new(8 * MEGABYTE));
    rows.select(&columns, r#"{"$or":[{"sku":""},{"price":0},{"shop":0}]}"#);
    rows.take_reads();
    for (filter, expected) in [
        (r#"{"sku":"s77"}"#, vec![77]),
        (r#"{"shop":1,"sku":{"$in":["s4","s5"]},"cold":{"$ne":1}}"#, vec![5]),
        (r#"{"$or":[{"sku":"s9"},{"$id":"000010"}],"cold":{"$exists":false}}"#, vec![9, 10]),
        (r#"{"price":{"$gt":9000,"$lte":9002}}"#, vec![9001, 9002]),
        (r#"{"$id":"000003","cold":{"$not":{"$contains":"x"}}}"#, vec![3]),
    ] {
        assert_eq!(rows.select(&columns, filter), expected);
        assert!(rows.take_reads() < 100, "{filter}");
        rows.select(&columns, filter);
        assert_eq!(rows.take_reads(), 0);
    }
}

#[test]
fn more_fields_in_turn_than_fit_leave_most_of_those_that_do_warm() {
    let (count, fields) = (1000, 40);
    let rows = wide_rows(count, fields);
    let columns = Columns::new(&Cache::new(650_000));
    for round in 0..6 {
        let is_warm = |field: &usize| {
            let filter = format!(r#"{{"f{field}":{{"$gte":{round},"$lte":{round}}}}}"#);
            assert_eq!(rows.select(&columns, &filter), [round]);
            rows.take_reads() < count
        };
        let warm = (0..fields).filter(is_warm).count();
        assert!(round == 0 || (25..fields).contains(&warm), "{warm} in round {round}");
    }
    // A field that comes to be used more than the others earns its place.
    for value in 10..13 {
        rows.take_reads();
        rows.select(&columns, &format!(r#"{{"f0":{value}}}"#));
    }
    assert!(rows.take_reads() < count);
}

#[test]
fn builds_at_once_stay_within_the_budget() {
    let (count, fields, budget) = (500, 16, 150_000);
    let rows = wide_rows(count, fields);
    let cache = Cache::new(budget);
    let columns = Columns::new(&cache);
    let client = |field: usize| {
        let path = Path::parse(&format!("f{field}")).unwrap();
        for value in 0..5 {
            assert_eq!(rows.select(&columns, &format!(r#"{{"{path}":{value}}}"#)), [value]);
            let groups = columns.groups(&rows, &path, &Cancel::default()).unwrap();
            assert_eq!(groups.distinct().len(), count);
            assert!(cache.used_bytes() <= budget);
        }
    };
    thread::scope(|scope| {
        for field in 0..2 * fields {
            scope.spawn(move || client(field % fields));
        }
    });
    drop(columns);
    assert_eq!(cache.used_bytes(), 0);
}

#[test]
fn a_cancelled_request_stops_and_leaves_nothing_behind() {
    let rows = wide_rows(100, 1);
    let cache = Cache::new(MEGABYTE);
    let columns = Columns::new(&cache);
    let cancel = Cancel::default();
    drop(cancel.on_drop());
    assert_eq!(
        columns.select(&rows, &parsed(r#"{"f0":1}"#), &cancel).unwrap_err().code,
        "cancelled"
    );
    assert!(columns.groups(&rows, &Path::parse("f0").unwrap(), &cancel).is_err());
    assert_eq!((rows.take_reads(), cache.used_bytes()), (0, 0));
    assert_eq!(rows.select(&columns, r#"{"f0":1}"#), [1]);
}
