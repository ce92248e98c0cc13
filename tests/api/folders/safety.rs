//! Whatever befalls a folder or a run, each picture stays in the library and `--undo` gives back
//! the same bytes at the same paths.
#![cfg(target_os = "linux")]

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use fastrand::Rng;
use image::ImageFormat;
use tempfile::TempDir;

use super::library::{Node, Tree, encoded, smaller, tree};
use crate::cli::desk::Desk;
use crate::harness::{picture, png};

const FOLDERS: [&str; 5] = ["a", "a/deep", "b", "Zu\u{308}rich", ".Trash-1000"];
/// What lets root write where the permissions say no.
const CAP_DAC_OVERRIDE: libc::c_ulong = 1;

struct Trial {
    desk: Desk,
    random: Rng,
    /// The picture that each content shows.
    shows: HashMap<blake3::Hash, u64>,
    /// The pictures' files that are still real.
    files: Vec<String>,
    names: usize,
    other_volume: TempDir,
}

#[derive(Clone, Copy, Debug)]
enum Target {
    Trash,
    Folder,
    OtherVolume,
}

#[derive(Clone, Copy, Debug)]
enum Mishap {
    None,
    Killed,
    Full,
    ReadOnly,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let desk = Desk::new(&[]);
        let other_volume = TempDir::new_in("/dev/shm").unwrap();
        let devices =
            [desk.folder.path(), other_volume.path()].map(|path| path.metadata().unwrap().dev());
        assert_ne!(devices[0], devices[1]);
        let random = Rng::with_seed(seed);
        Self { desk, random, shows: HashMap::new(), files: vec![], names: 0, other_volume }
    }

    /// Names repeat across folders, and the extension need not fit.
    fn free_path(&mut self) -> String {
        let folder = self.random.choice(FOLDERS).unwrap();
        fs::create_dir_all(self.desk.path(format!("pics/{folder}"))).unwrap();
        self.names += 1;
        let paths = (self.names / 4..).map(|number| format!("pics/{folder}/{number}.png"));
        paths.into_iter().find(|path| self.desk.path(path).symlink_metadata().is_err()).unwrap()
    }

    fn write(&mut self, path: &str, shown: u64) {
        let content = match self.random.u8(..4) {
            0 => smaller(shown),
            1 => encoded(&picture(shown), ImageFormat::Bmp),
            _ => png(picture(shown)),
        };
        self.shows.insert(blake3::hash(&content), shown);
        self.desk.write(path, content);
    }

    fn grow(&mut self) {
        self.write("pics/only.png", 99);
        for shown in 0..5 {
            for _ in 0..self.random.u8(2..6) {
                let path = self.free_path();
                self.write(&path, shown);
                self.files.push(path);
            }
        }
        let link = self.free_path();
        self.desk.link(&link, "pics/a");
        (0..3).for_each(|_| self.meddle());
    }

    /// Does one of the things that people and programs do to a file.
    fn meddle(&mut self) {
        let file = self.files.swap_remove(self.random.usize(..self.files.len()));
        let other = self.free_path();
        match self.random.u8(..8) {
            0 => self.desk.link(&other, &file),
            1 => fs::hard_link(self.desk.path(&file), self.desk.path(other)).unwrap(),
            2 => self.desk.write(file.replace(".png", ".xmp"), &file),
            3 => self.desk.rename(&file, &other),
            4 => self.desk.remove(&file),
            5 => {
                // The time of modification is set back, as some editors do.
                let modified = self.desk.path(&file).metadata().unwrap().modified().unwrap();
                self.write(&file, 100 + self.names as u64);
                fs::File::open(self.desk.path(&file)).unwrap().set_modified(modified).unwrap();
            }
            hard => {
                // Another duplicate finder has put a link in its place.
                let content = fs::read(self.desk.path(&file)).unwrap();
                let is_same = |path: &&String| fs::read(self.desk.path(path)).unwrap() == content;
                let Some(twin) = self.files.iter().find(is_same) else { return };
                self.desk.remove(&file);
                match hard {
                    6 => self.desk.link(&file, twin),
                    _ => fs::hard_link(self.desk.path(twin), self.desk.path(&file)).unwrap(),
                }
            }
        }
    }

    fn folder(&self, target: Target) -> PathBuf {
        match target {
            Target::Trash => self.desk.path("home/.local/share/Trash"),
            Target::Folder => self.desk.path("spare"),
            Target::OtherVolume => self.other_volume.path().to_owned(),
        }
    }

    fn clean(&self, target: Target) -> Command {
        let mut command = self.desk.command("clean c pics --apply");
        if !matches!(target, Target::Trash) {
            command.arg("--to").arg(self.folder(target));
        }
        command.stdout(Stdio::null()).stderr(Stdio::null());
        command
    }

    fn clean_with(&mut self, target: Target, mishap: Mishap) {
        let mut command = self.clean(target);
        let folder = self.folder(target);
        fs::create_dir_all(&folder).unwrap();
        let folders: Vec<_> = walkdir::WalkDir::new(&folder).into_iter().flatten().collect();
        let set_mode = |mode| {
            for entry in &folders {
                fs::set_permissions(entry.path(), Permissions::from_mode(mode)).unwrap();
            }
        };
        match mishap {
            Mishap::None => assert!(command.status().unwrap().success()),
            Mishap::Killed => {
                let before = tree(&self.desk.path("pics")).len();
                let moves = self.random.usize(..3);
                let mut process = command.spawn().unwrap();
                while process.try_wait().unwrap().is_none() && self.count_files() + moves > before {
                }
                std::thread::sleep(Duration::from_micros(self.random.u64(..5000)));
                process.kill().unwrap();
                process.wait().unwrap();
            }
            Mishap::Full => {
                let bytes = self.random.u64(..4000);
                let limit = libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
                // SAFETY: both calls may be made between fork and exec.
                unsafe {
                    command.pre_exec(move || {
                        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
                        libc::setrlimit(libc::RLIMIT_FSIZE, &limit);
                        Ok(())
                    })
                };
                assert!(command.status().unwrap().code().is_some_and(|code| code <= 1));
            }
            Mishap::ReadOnly => {
                let before = tree(&self.desk.path("pics"));
                set_mode(0o555);
                // SAFETY: the call may be made between fork and exec. Only root needs it.
                unsafe {
                    command.pre_exec(|| {
                        libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
                        Ok(())
                    })
                };
                assert!(command.status().unwrap().code().is_some_and(|code| code <= 1));
                set_mode(0o755);
                assert_eq!(tree(&self.desk.path("pics")), before);
            }
        }
    }

    fn count_files(&self) -> usize {
        let entries = walkdir::WalkDir::new(self.desk.path("pics")).into_iter().flatten();
        entries.filter(|entry| !entry.file_type().is_dir()).count()
    }

    /// Those that real files outside the recycle bin show.
    fn pictures(&self, library: &Tree) -> BTreeSet<u64> {
        let on_show = library.iter().filter(|(path, _)| !path.starts_with(".Trash-1000"));
        let shown = |node: &Node| match node {
            Node::File(hash) => self.shows.get(hash).copied(),
            Node::Link(_) => None,
        };
        on_show.filter_map(|(_, node)| shown(node)).collect()
    }

    /// Gives the number of files that have been moved.
    fn check_nothing_is_lost(&self, before: &Tree, target: Target) -> usize {
        let after = tree(&self.desk.path("pics"));
        assert_eq!(self.pictures(&after), self.pictures(before));
        assert!(after.iter().all(|(path, node)| before.get(path) == Some(node)));
        let mut aside: Vec<Node> = tree(&self.folder(target)).into_values().collect();
        for (path, node) in before.iter().filter(|(path, _)| !after.contains_key(*path)) {
            let found = aside.iter().position(|other| other == node);
            aside.swap_remove(found.unwrap_or_else(|| panic!("{path:?} is nowhere")));
        }
        before.len() - after.len()
    }

    fn check_undo(&self, before: &Tree) {
        self.desk.run("clean --undo").ok();
        assert_eq!(&tree(&self.desk.path("pics")), before);
        for target in [Target::Trash, Target::Folder, Target::OtherVolume] {
            assert_eq!(tree(&self.folder(target)), Tree::new(), "{target:?}");
        }
    }
}

/// `SEEDS=200 cargo test --test api random_folders` tries more.
#[tokio::test]
async fn random_folders_lose_no_picture() {
    let seeds = std::env::var("SEEDS").map_or(6, |text| text.parse().unwrap());
    let mut moved = 0;
    for seed in 0..seeds {
        let mut trial = Trial::new(seed);
        trial.grow();
        trial.desk.run("add c pics").ok();
        (0..trial.random.u8(..6)).for_each(|_| trial.meddle());
        if trial.random.u8(..4) == 0 {
            trial.desk.run("add c pics").ok();
        }
        let before = tree(&trial.desk.path("pics"));
        let items = trial.desk.items().await;
        let target = [Target::Trash, Target::Folder, Target::OtherVolume][seed as usize % 3];
        for mishap in [Mishap::ReadOnly, Mishap::Full, Mishap::Killed, Mishap::None] {
            eprintln!("seed {seed}: {target:?}, {mishap:?}");
            trial.clean_with(target, mishap);
            moved += trial.check_nothing_is_lost(&before, target);
            trial.check_undo(&before);
            assert_eq!(trial.desk.items().await, items);
        }
    }
    assert!(moved as u64 >= 2 * seeds, "only {moved} files were ever moved");
}

/// Runs a command until the `nth` such system call, where `fault` happens. Tells whether it came.
fn with_fault(trial: &Trial, command: &Command, call: &str, nth: usize, fault: &str) -> bool {
    let log = trial.desk.path("strace.log");
    let mut strace = Command::new("strace");
    strace
        .arg("-o")
        .arg(&log)
        .args([format!("--trace={call}"), format!("--inject={call}:{fault}:when={nth}")]);
    strace
        .arg(command.get_program())
        .args(command.get_args())
        .current_dir(trial.desk.folder.path());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => strace.env(name, value),
            None => strace.env_remove(name),
        };
    }
    strace.output().unwrap();
    let log = fs::read_to_string(log).unwrap();
    log.contains("INJECTED") || log.contains("killed by")
}

#[tokio::test]
#[ignore = "needs strace"]
async fn a_run_may_be_killed_or_refused_at_every_system_call_that_changes_a_disk() {
    const CALLS: [&str; 9] = [
        "/^mkdir",
        "pwrite64",
        "write",
        "sendfile",
        "/^utime",
        "fsync",
        "fdatasync",
        "/^rename",
        "/^unlink",
    ];
    let mut trial = Trial::new(0);
    for (path, shown) in [("a/1.png", 1), ("b/1.png", 1), ("c/1.png", 1), ("2.png", 2)] {
        trial.write(&format!("pics/{path}"), shown);
    }
    trial.desk.run("add c pics").ok();
    let before = tree(&trial.desk.path("pics"));
    let items = trial.desk.items().await;
    let mut faults = 0;
    for target in [Target::Trash, Target::Folder, Target::OtherVolume] {
        for (call, fault) in itertools::iproduct!(CALLS, ["signal=KILL", "error=ENOSPC"]) {
            for nth in 1.. {
                eprintln!("{target:?}: {fault} at {call} {nth}");
                let came = with_fault(&trial, &trial.clean(target), call, nth, fault);
                trial.check_nothing_is_lost(&before, target);
                // The way back is cut short at the same point.
                let is_cleanup = call == "/^unlink" && fault.starts_with("error");
                let came_again = !is_cleanup
                    && with_fault(&trial, &trial.desk.command("clean --undo"), call, nth, fault);
                trial.check_nothing_is_lost(&before, target);
                trial.check_undo(&before);
                assert_eq!(trial.desk.items().await, items);
                if !came && !came_again {
                    break;
                }
                faults += 1;
            }
        }
    }
    assert!(faults > 50, "only {faults} faults were tried");
}
