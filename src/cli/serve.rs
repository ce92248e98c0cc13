//! `lookalike serve`: puts the server together and runs it until it is told to stop.

mod system;

use std::fs::{File, TryLockError};
use std::io::IsTerminal;
use std::net::SocketAddr;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use tracing_subscriber::EnvFilter;

use self::system::{allow_most_files, available_memory, listen, own_program, stop_signal};
use crate::collection::{Catalog, Consistency, Services};
use crate::extract::{Models, picture};
use crate::http::{self, Access, App, Budgets};
use crate::memory::Account;
use crate::pool::Pools;
use crate::space::simd;
use crate::store;

/// For the last snapshots, after the time that running requests get.
const CLOSING: Duration = Duration::from_secs(4);
/// About what a busy connection buffers.
const CONNECTION_BYTES: usize = 256 << 10;

#[derive(Args)]
pub struct ServeArgs {
    /// The address to listen on. Any but loopback needs an admin key
    #[arg(
        long,
        env = "LOOKALIKE_LISTEN",
        default_value = "127.0.0.1:7373",
        value_name = "ADDRESS"
    )]
    listen: String,
    /// The folder for the database and snapshots
    #[arg(long, env = "LOOKALIKE_DATA_DIR", default_value = "data", value_name = "FOLDER")]
    data_dir: PathBuf,
    /// A folder that holds the neural models [default: download them when first needed]
    #[arg(long, env = "LOOKALIKE_MODEL_DIR", value_name = "FOLDER")]
    model_dir: Option<String>,
    /// Hugging Face, or a mirror of it, for those downloads. It overrides HF_ENDPOINT
    #[arg(
        long,
        env = "LOOKALIKE_MODEL_HUB",
        default_value = "https://huggingface.co",
        hide_env_values = true,
        value_name = "URL"
    )]
    model_hub: String,
    /// Keep the record in PostgreSQL, which any number of replicas can share
    #[arg(long, env = "LOOKALIKE_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    /// The key that allows everything
    #[arg(long, env = "LOOKALIKE_ADMIN_KEY", hide_env_values = true, value_name = "KEY")]
    admin_key: Option<String>,
    /// A key for browsers, which may only search, compare and extract
    #[arg(long, env = "LOOKALIKE_SEARCH_KEY", hide_env_values = true, value_name = "KEY")]
    search_key: Option<String>,
    /// Limit the search key to this collection. May be repeated
    #[arg(long, env = "LOOKALIKE_SEARCH_COLLECTION", value_delimiter = ',', value_name = "NAME")]
    search_collection: Vec<String>,
    /// The longest that a search with a search key or a token may take
    #[arg(long, env = "LOOKALIKE_SEARCH_TIMEOUT_MS", default_value = "10000", value_name = "MS")]
    search_timeout_ms: NonZero<u64>,
    /// Let web pages from this origin call the server. May be repeated
    #[arg(long, env = "LOOKALIKE_CORS_ORIGIN", value_delimiter = ',', value_name = "URL")]
    cors_origin: Vec<String>,
    /// Threads for each kind of work: searching, extracting and rebuilding [default: one for each
    /// core]
    #[arg(long, env = "LOOKALIKE_THREADS", value_name = "N")]
    threads: Option<NonZero<usize>>,
    /// What a read must see of the writes on other replicas
    #[arg(long, env = "LOOKALIKE_CONSISTENCY", default_value = "strong")]
    consistency: Consistency,
    /// When told to stop, fail /readyz but keep serving for this long, so that a load balancer can
    /// notice
    #[arg(long, env = "LOOKALIKE_SHUTDOWN_DELAY", default_value = "0", value_name = "SECONDS")]
    shutdown_delay: u16,
    /// Close a connection that has been idle for this long. It should outlast a load balancer's
    /// reuse of connections
    #[arg(long, env = "LOOKALIKE_KEEP_ALIVE", default_value = "75", value_name = "SECONDS")]
    keep_alive: NonZero<u32>,
    /// The connections that are served at once [default: one for each 2 MiB of memory]
    #[arg(long, env = "LOOKALIKE_MAX_CONNECTIONS", value_name = "N")]
    max_connections: Option<NonZero<u32>>,
    /// The largest file or JSON value, in MiB
    #[arg(long, env = "LOOKALIKE_MAX_BODY_MB", default_value = "128", value_name = "MIB")]
    max_body_mb: NonZero<u32>,
    /// The memory that uploads and decoding are sized from, in MiB [default: the container's or
    /// machine's]
    #[arg(long, env = "LOOKALIKE_MEMORY_MB", value_name = "MIB")]
    memory_mb: Option<NonZero<u32>>,
    /// Decode one picture for the server that started this process
    #[arg(long, hide = true)]
    decode_for_parent: bool,
    /// How log lines are written to standard error
    #[arg(long, env = "LOOKALIKE_LOG_FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// What is logged, such as `warn` or `lookalike=debug`
    #[arg(
        long,
        env = "LOOKALIKE_LOG",
        default_value = "lookalike=info,error",
        value_name = "FILTER"
    )]
    log: String,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub fn run(args: ServeArgs) -> Result<()> {
    if args.decode_for_parent {
        return Ok(picture::decode_for_parent()?);
    }
    let logs = tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::try_new(&args.log)?)
        .with_writer(std::io::stderr);
    // A full disk under the log must not take requests down with it.
    let logs = logs.log_internal_errors(false).with_target(false);
    match args.log_format {
        LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(serve(args));
    runtime.shutdown_background();
    result
}

async fn serve(args: ServeArgs) -> Result<()> {
    // Compose files pass an unset variable as an empty one.
    let given = |value: &Option<String>| value.clone().filter(|value| !value.is_empty());
    let listed = |values: &[String]| {
        values.iter().map(|v| v.trim().to_owned()).filter(|v| !v.is_empty()).collect::<Vec<_>>()
    };
    let admin_key = given(&args.admin_key);
    let search_key = given(&args.search_key);
    let access = Access::new(
        admin_key.as_deref(),
        search_key.as_deref(),
        listed(&args.search_collection),
        &listed(&args.cors_origin),
        Duration::from_millis(args.search_timeout_ms.get()),
    )?;
    let unusable = || {
        format!("cannot listen on {}; choose another address and port with --listen", args.listen)
    };
    let addresses: Vec<SocketAddr> =
        tokio::net::lookup_host(&args.listen).await.with_context(unusable)?.collect();
    if admin_key.is_none() && !addresses.iter().all(|address| address.ip().is_loopback()) {
        bail!(
            "listening on {} without a key would let anyone in. Set --admin-key or LOOKALIKE_ADMIN_KEY to a secret, \
             such as the output of `openssl rand -hex 24`",
            args.listen
        );
    }
    let files = allow_most_files();
    let mut stop = Box::pin(stop_signal()?);
    let _lock = lock(&args.data_dir)?;
    let listener = listen(&addresses).with_context(unusable)?;

    let threads = args.threads.map_or_else(std::thread::available_parallelism, Ok)?.get();
    let memory =
        args.memory_mb.map_or_else(available_memory, |mib| Ok((mib.get() as usize) << 20))?;
    let account = Account { total: memory };
    picture::set_memory_budget(account.decoding());
    picture::isolate_with(decoding_worker);
    http::record_metrics();
    let open = async {
        let store = match given(&args.database_url) {
            Some(url) => store::open_postgres(&url).await?,
            None => store::open_sqlite(&args.data_dir.join("lookalike.db")).await?,
        };
        let models = Models::new(
            given(&args.model_dir).map(PathBuf::from),
            args.data_dir.join("models"),
            &args.model_hub,
        );
        let (pools, snapshots) = (Pools::new(threads)?, args.data_dir.join("snapshots"));
        let catalog = Catalog::open(
            Services::new(store.clone(), pools, models, snapshots, account),
            args.consistency,
        )
        .await;
        if catalog.is_err() {
            // This removes SQLite's side files, so that a refused folder is left as it was.
            store.close().await;
        }
        catalog
    };
    let catalog = tokio::select! {
        catalog = open => catalog?,
        () = &mut stop => return Ok(()),
    };
    let budgets = Budgets::new(account, (args.max_body_mb.get() as usize) << 20);
    let router =
        http::router(App { catalog: catalog.clone(), access, budgets }, crate::console::router());
    let simd = simd::name(simd::level());
    let memory_mb = memory >> 20;
    let max_connections = args
        .max_connections
        .map_or_else(|| default_connections(account, files), |count| count.get() as usize);
    tracing::info!(
        simd,
        threads,
        memory_mb,
        max_connections,
        "listening on http://{}",
        listener.local_addr()?
    );
    let retire = async {
        stop.await;
        catalog.retire();
        tokio::time::sleep(Duration::from_secs(args.shutdown_delay.into())).await;
    };
    let keep_alive = Duration::from_secs(args.keep_alive.get().into());
    http::serve(listener, router, max_connections, keep_alive, retire).await;
    if tokio::time::timeout(CLOSING, catalog.close()).await.is_err() {
        tracing::warn!("no time for a last snapshot; the next start reads more from the database");
    }
    tracing::info!("stopped");
    Ok(())
}

fn decoding_worker() -> std::io::Result<Command> {
    let mut command = Command::new(own_program()?);
    command.args(["serve", "--decode-for-parent"]);
    Ok(command)
}

/// Half of the files that may be open are left for refusals, the database and snapshots.
fn default_connections(memory: Account, files: usize) -> usize {
    (memory.connections() / CONNECTION_BYTES).min(files / 2).max(1)
}

/// Keeps other servers out of the data folder for as long as the file is open.
fn lock(folder: &Path) -> Result<File> {
    let unusable = || format!("cannot use the data folder {}", folder.display());
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).with_context(unusable)?;
    let file = File::options()
        .create(true)
        .append(true)
        .open(folder.join("lock"))
        .with_context(unusable)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            bail!(
                "the data folder {} is locked: it is in use by another lookalike. Stop that, or choose another --data-dir",
                folder.display()
            )
        }
        Err(TryLockError::Error(error)) => Err(error).with_context(unusable),
    }
}
