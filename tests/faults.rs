//! A failure at every write, sync and rename of a snapshot.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, io};

use dendra::index::{Request, Resources, verify};
use dendra::progress::Silent;
use dendra::store::Head;
use dendra::store::backend::disk::{Disk, LocalDisk};

use crate::support::{Fixture, SHOP, TINY_MODELS, assert_has, open_indexer};

/// Stops working at one operation, and remembers what a power cut at that moment could lose.
#[derive(Default)]
struct FailingDisk(Mutex<Journal>);

#[derive(Default)]
struct Journal {
    operations_left: usize,
    has_failed: bool,
    unsynced_content: HashSet<PathBuf>,
    /// Names that their folder has not made durable, each with what it held before.
    unsynced_names: HashMap<PathBuf, Option<Vec<u8>>>,
}

impl FailingDisk {
    fn attempt(&self, operation: impl FnOnce(&mut Journal) -> io::Result<()>) -> io::Result<()> {
        let mut journal = self.0.lock().unwrap();
        journal.has_failed |= journal.operations_left == 0;
        journal.operations_left = journal.operations_left.saturating_sub(1);
        if journal.has_failed { Err(io::ErrorKind::StorageFull.into()) } else { operation(&mut journal) }
    }

    /// Cuts unsynced content short, and undoes the unsynced renames that `is_lost` picks.
    fn lose_power(&self, is_lost: fn(&Path) -> bool) {
        let journal = self.0.lock().unwrap();
        for path in journal.unsynced_content.iter().filter(|path| path.exists()) {
            fs::write(path, "cut").unwrap();
        }
        for (path, before) in journal.unsynced_names.iter().filter(|(path, _)| is_lost(path)) {
            match before {
                Some(bytes) => fs::write(path, bytes).unwrap(),
                // The failed run may have removed it already.
                None => _ = fs::remove_file(path),
            }
        }
    }
}

impl Disk for FailingDisk {
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        LocalDisk.write(path, &bytes[..bytes.len() / 2])?;
        self.attempt(|journal| {
            journal.unsynced_content.insert(path.into());
            LocalDisk.write(path, bytes)
        })
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        self.attempt(|journal| {
            journal.unsynced_content.remove(path);
            journal.unsynced_names.retain(|name, _| name.parent() != Some(path));
            Ok(())
        })
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.attempt(|journal| {
            if journal.unsynced_content.remove(from) {
                journal.unsynced_content.insert(to.into());
            }
            journal.unsynced_names.entry(to.into()).or_insert_with(|| fs::read(to).ok());
            LocalDisk.rename(from, to)
        })
    }
}

fn copy_folder(from: &Path, to: &Path) {
    let _ = fs::remove_dir_all(to);
    for file in walkdir::WalkDir::new(from).into_iter().flatten().filter(|entry| entry.path().is_file()) {
        crate::support::write(&to.join(file.path().strip_prefix(from).unwrap()), fs::read(file.path()).unwrap());
    }
}

fn fail_everywhere(power_cut: Option<fn(&Path) -> bool>) {
    let summary = "SELECT commit_id, (FROM methods m SELECT sum(hash(m)::HUGEINT)), (FROM calls c SELECT sum(hash(c)::HUGEINT)), \
                   (FROM call_ngrams SELECT sum(count)), (FROM activations SELECT count(*)), (FROM neurons SELECT max(entropy)) FROM snapshot";
    let fixture = Fixture::with(SHOP);
    fixture.update_with(&format!("{TINY_MODELS}[retention]\nminutes = 0"));
    let old = fixture.value(summary);
    let manifest = || fs::read(fixture.index.join("manifest.json")).unwrap();
    let pool_size = || fixture.index.join("objects").read_dir().unwrap().count();
    let old_manifest = manifest();
    let old_pool = pool_size();
    copy_folder(&fixture.index, &fixture.path("old"));
    fixture.commit("//- core/src/main/java/shop/Buffer.java\npackage shop; public interface Buffer { Buffer write(Object o); default void f() { write(1); } }");
    fixture.update(&[]);
    let new = fixture.value(summary);
    let head = Head::default();

    for operations_left in 0.. {
        copy_folder(&fixture.path("old"), &fixture.index);
        let disk = Arc::new(FailingDisk(Mutex::new(Journal { operations_left, ..Journal::default() })));
        let resources = Resources { workers: 1, disk: disk.clone(), ..Resources::default() };
        let outcome = open_indexer(&fixture.index, &Request::default(), &resources).update(&head, &Silent);
        if let Some(is_lost) = power_cut {
            disk.lose_power(is_lost);
        }
        let found = fixture.value(summary);
        let Err(error) = outcome else {
            assert!(found == new && operations_left > 30, "a published snapshot was lost");
            break;
        };
        assert_has(&error.to_string(), &["free some space"]);
        assert!(found == old || found == new, "operation {operations_left} left neither snapshot");

        if power_cut.is_none() && manifest() == old_manifest {
            assert_eq!(pool_size(), old_pool, "operation {operations_left} left files behind");
        }

        let recovery =
            open_indexer(&fixture.index, &Request::default(), &Resources::default()).update(&head, &Silent).unwrap();
        assert_eq!(
            (recovery.notes.len(), fixture.value(summary)),
            (0, new.clone()),
            "after operation {operations_left}"
        );
        assert!(verify(&fixture.index, &head, Resources::default(), &Silent).unwrap().holds());
    }
}

#[test]
fn a_full_disk_leaves_a_whole_snapshot() {
    fail_everywhere(None);
}

#[test]
fn a_power_cut_that_loses_all_unsynced_names_leaves_a_whole_snapshot() {
    fail_everywhere(Some(|_| true));
}

#[test]
fn a_power_cut_that_keeps_only_the_manifests_name_leaves_a_whole_snapshot() {
    fail_everywhere(Some(|path| !path.ends_with("manifest.json")));
}

#[test]
fn a_power_cut_that_loses_only_the_manifests_name_leaves_a_whole_snapshot() {
    fail_everywhere(Some(|path| path.ends_with("manifest.json")));
}
