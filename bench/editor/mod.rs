//! The language server's quality, latency and memory, beside those of Eclipse's.

pub mod client;
mod completion;
mod navigation;

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use dendra::query::{Snapshot, Workspace};
use itertools::Itertools;

use crate::harness::{measure, output, peak_mib, report};
use client::Client;

const PLACES: usize = 500;

/// The peer gets a copy of the sources as an Eclipse project, and time to build it. JAVA_HOME should be its JDK.
pub fn beside_peer(root: &Path, sites: usize, peer: Option<&str>) {
    let scratch = tempfile::tempdir().unwrap();
    let copy = scratch.path().join("project");
    let index = scratch.path().join("index");
    let root = match peer {
        None => root.canonicalize().unwrap(),
        Some(_) => {
            std::fs::create_dir(&copy).unwrap();
            output(Command::new("cp").arg("-r").arg(root).arg(copy.join("src")));
            let nature = "<buildSpec/><natures><nature>org.eclipse.jdt.core.javanature</nature></natures>";
            std::fs::write(
                copy.join(".project"),
                format!("<projectDescription><name>project</name>{nature}</projectDescription>"),
            )
            .unwrap();
            let entries = [("src", "src"), ("con", "org.eclipse.jdt.launching.JRE_CONTAINER"), ("output", "bin")];
            let entries = entries.map(|(kind, path)| format!("<classpathentry kind='{kind}' path='{path}'/>")).concat();
            std::fs::write(copy.join(".classpath"), format!("<classpath>{entries}</classpath>")).unwrap();
            copy
        }
    };
    let dendra = |command: &str| {
        let mut dendra = Command::new(env!("CARGO_BIN_EXE_dendra"));
        dendra.arg(command).arg("--index").arg(&index);
        dendra
    };
    output(dendra("index").arg(&root));
    let workspace = Workspace::new(Arc::new(Snapshot::open(&index, &Default::default()).unwrap()), None).unwrap();
    let exercises = completion::exercises(&workspace, sites);
    let places = navigation::places(&root, PLACES);

    let run = |name: &str, command: &mut Command, warm_up: Duration| {
        let started = Instant::now();
        let mut client = Client::start(command, &root);
        exercises.iter().find(|it| !completion::attempt(&mut client, &workspace, it, 0).is_empty());
        println!("{name}: first answers {:.2} s after start", started.elapsed().as_secs_f64());
        std::thread::sleep(warm_up);
        for letters in [0, 2] {
            let attempts = exercises.iter().flat_map(|it| completion::attempt(&mut client, &workspace, it, letters));
            println!("{name}, {letters} letters typed: {}", completion::summary(&attempts.collect_vec()));
        }
        println!("{name}: peak {:.0} MiB", peak_mib(client.server.id()));
        let answers = navigation::ask(&mut client, &root, &places);
        navigation::print_times(name, &answers);
        answers
    };
    run("dendra, first start", &mut dendra("lsp"), Duration::ZERO);
    let ours = run("dendra, next start", &mut dendra("lsp"), Duration::ZERO);
    if let Some(peer) = peer {
        let theirs =
            run(peer, Command::new(peer).arg("-data").arg(scratch.path().join("data")), Duration::from_secs(15));
        navigation::print_agreement(&places, &ours, &theirs);
    }
    let fresh = |it: &completion::Exercise| {
        let site = &it.sites[0];
        let cursor = client::position(&site.text, site.range.start);
        let [line, col] = ["line", "character"].map(|key| cursor[key].as_u64().unwrap() + 1);
        let path = workspace.root(&it.file.repo).unwrap().join(&it.file.path);
        1e3 * measure(dendra("complete").arg(format!("{}:{line}:{col}", path.display())).arg("--json")).wall
    };
    report("One `complete` from a fresh process", "ms", exercises.iter().take(40).map(fresh));
}
