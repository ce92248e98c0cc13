//! PostgreSQL beside SQLite, at the store alone. See `docs/storage.md`.
//!
//!     LOOKALIKE_BENCH_DATABASE_URL=postgres://… cargo bench --bench store -- [items] [items a commit]

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use lookalike::store::{Changes, Item, Record, Store, Update, open_postgres, open_sqlite};
use uuid::Uuid;

const WORDS: usize = 450;
const SMALL_ROUNDS: usize = 300;

fn changes(random: &mut fastrand::Rng, count: usize) -> Arc<Changes> {
    let record = |_| {
        let mut words = vec![0; WORDS];
        random.fill(bytemuck::cast_slice_mut(&mut words));
        // Ids in no order are the harder case for an index.
        let id = format!("{:016x}.jpg", random.u64(..));
        Record {
            item: Item {
                id,
                descriptors: [(0, words)].into_iter().collect(),
                metadata: r#"{"year":2020}"#.into(),
                ..Item::default()
            },
            preview: None,
        }
    };
    Arc::new(Changes { put: (0..count).map(record).collect(), ..Changes::default() })
}

async fn seconds<T>(work: impl Future<Output = lookalike::error::Result<T>>) -> Result<f64> {
    let start = Instant::now();
    work.await?;
    Ok(start.elapsed().as_secs_f64())
}

async fn median_ms(mut round: impl AsyncFnMut() -> Result<f64>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..SMALL_ROUNDS {
        times.push(round().await?);
    }
    times.sort_by(f64::total_cmp);
    Ok(times[SMALL_ROUNDS / 2] * 1e3)
}

async fn measure(
    store: Arc<dyn Store>,
    commits: usize,
    batch: usize,
) -> Result<[(&'static str, f64); 6]> {
    let name = format!("bench-{}", Uuid::new_v4());
    let uuid = store.create(&name, "{}").await?.0.uuid;
    let mut random = fastrand::Rng::with_seed(1);
    let mut commit = async |count| {
        let changes = changes(&mut random, count);
        seconds(async {
            store.begin(uuid).await?.expect("it was just created").commit(changes).await
        })
        .await
    };
    let mut import = 0.0;
    for _ in 0..commits {
        import += commit(batch).await?;
    }
    let single = median_ms(async || commit(1).await).await?;
    let head = median_ms(async || seconds(store.head(&name)).await).await?;
    let mut loaded = 0;
    let load = seconds(store.updates(uuid, None).try_for_each(|update| {
        if let Update::Items(items) = update {
            loaded += items.len();
        }
        async { Ok(()) }
    }))
    .await?;
    ensure!(loaded == commits * batch + SMALL_ROUNDS, "items are missing");
    let dropping = seconds(store.drop_collection(&name)).await? * 1e3;
    let tidy = seconds(store.tidy()).await?;
    store.close().await;
    Ok([
        ("import, s", import),
        ("commit of one item, ms", single),
        ("head, ms", head),
        ("load every item, s", load),
        ("drop, ms", dropping),
        ("reclaim, s", tidy),
    ])
}

#[tokio::main]
async fn main() -> Result<()> {
    let url = std::env::var("LOOKALIKE_BENCH_DATABASE_URL")
        .context("set LOOKALIKE_BENCH_DATABASE_URL")?;
    let mut numbers = std::env::args().filter_map(|argument| argument.parse::<usize>().ok());
    let (items, batch) = (numbers.next().unwrap_or(1_000_000), numbers.next().unwrap_or(5000));
    let folder = tempfile::tempdir()?;
    let sqlite =
        measure(open_sqlite(&folder.path().join("bench.db")).await?, items / batch, batch).await?;
    let postgres = measure(open_postgres(&url).await?, items / batch, batch).await?;
    println!(
        "{items} items, {batch} a commit\n{:24}{:>12}{:>12}{:>8}",
        "", "SQLite", "PostgreSQL", "ratio"
    );
    for ((label, sqlite), (_, postgres)) in sqlite.into_iter().zip(postgres) {
        println!("{label:24}{sqlite:12.3}{postgres:12.3}{:8.2}", postgres / sqlite);
    }
    Ok(())
}
