//! Other indexers beside dendra, each on one checkout. Those that are not on the PATH are left out.

use std::process::{Command, Stdio};

use crate::harness::{Scratch, measure, output};

type Arguments = &'static [&'static str];

struct Peer {
    program: &'static str,
    first: Arguments,
    later: Arguments,
    /// The runs of dendra that do the same job.
    ours: &'static [Arguments],
}

const SEARCH: Arguments = &["search", "close the connection"];
const UPDATE: Arguments = &["update", concat!(env!("CARGO_MANIFEST_DIR"), "/bench/peers/cocoindex_app.py")];
const PEERS: [Peer; 3] = [
    Peer { program: "codegraph", first: &["init", "."], later: &["sync", "."], ours: &[&["index"]] },
    // It has no command that only indexes.
    Peer { program: "semble", first: SEARCH, later: SEARCH, ours: &[&["index"], SEARCH] },
    Peer { program: "cocoindex", first: UPDATE, later: UPDATE, ours: &[&["index"]] },
];

const NO_TELEMETRY: [(&str, &str); 4] = [
    ("DO_NOT_TRACK", "1"),
    ("CODEGRAPH_TELEMETRY", "0"),
    ("HF_HUB_DISABLE_TELEMETRY", "1"),
    ("COCOINDEX_DISABLE_USAGE_TRACKING", "1"),
];

pub fn compare(repository: &std::path::Path) {
    for peer in PEERS {
        match Command::new(peer.program).arg("--help").envs(NO_TELEMETRY).output() {
            Ok(_) => beside(&peer, &Scratch::clone_of(repository)),
            Err(_) => println!("{} is not on the PATH, so it is left out.", peer.program),
        }
    }
}

fn beside(peer: &Peer, scratch: &Scratch) {
    let checkout = scratch.path("checkout");
    scratch.git(&["worktree", "add", "-q", "--detach", checkout.to_str().unwrap()]);
    let run = |program: &str, args: Arguments| {
        let mut command = Command::new(program);
        command.envs(NO_TELEMETRY).env("COCOINDEX_DB", scratch.path("cocoindex"));
        command.env("SEMBLE_CACHE_LOCATION", scratch.path("semble")).stdin(Stdio::null()).stderr(Stdio::null());
        measure(command.args(args).current_dir(&checkout))
    };
    let compare = |what: &str, args: Arguments| {
        let theirs = run(peer.program, args);
        let ours = peer.ours.iter().map(|args| run(env!("CARGO_BIN_EXE_dendra"), args));
        let (cpu, peak) = ours.fold((0.0, 0.0), |(cpu, peak), it| (cpu + it.cpu, it.peak_mib.max(peak)));
        println!(
            "{what:12} {:>9} {:7.2} CPU-s and {:5.0} MiB; dendra {cpu:6.3} CPU-s and {peak:4.0} MiB",
            peer.program, theirs.cpu, theirs.peak_mib
        );
    };
    compare("First index", peer.first);
    compare("No change", peer.later);
    let older = format!("{}~1", scratch.java_commits(1)[0]);
    output(Command::new("git").arg("-C").arg(&checkout).args(["checkout", "-q", &older]));
    compare("One commit", peer.later);
}
