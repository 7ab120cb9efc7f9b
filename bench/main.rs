//! Times the `dendra` binary on any repository: `cargo bench -- COMMAND REPOSITORY`.
//!
//! The repository is only read. Each benchmark works on a shared clone in a temporary folder.

mod baseline;
mod cluster;
mod corpus;
mod editor;
mod enlarge;
mod faults;
mod features;
mod fuzz;
mod fuzzing;
mod harness;
mod models;
mod peers;
mod search;
mod selection;
mod soak;
mod speed;
mod twins;

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use corpus::Projects;

#[derive(Parser)]
#[command(bin_name = "cargo bench --")]
struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Passed by cargo
    #[arg(long, global = true, hide = true)]
    bench: bool,
}

#[derive(Subcommand)]
enum Command {
    /// `features` and `peers`, on each repository
    All {
        #[arg(required = true)]
        repositories: Vec<PathBuf>,
        /// Repetitions of the full runs
        #[arg(long, default_value_t = 3)]
        runs: usize,
    },
    /// Indexing, search, and every query through each interface
    Features {
        repository: PathBuf,
        /// Repetitions of the full runs
        #[arg(long, default_value_t = 3)]
        runs: usize,
    },
    /// Indexing beside CodeGraph, Semble and CocoIndex, if they are on the PATH
    Peers { repository: PathBuf },
    /// Makes a larger repository at OUT, from rewritten copies of one that holds a JDK's sources
    Enlarge {
        repository: PathBuf,
        out: PathBuf,
        #[arg(long, default_value_t = 11)]
        copies: usize,
    },
    /// Two single-worker processes beside one
    Cluster {
        repository: PathBuf,
        #[arg(long, default_value_t = 3)]
        runs: usize,
    },
    /// Checks that 1, 2 and 4 processes give the same tables, on disk and at s3://BUCKET/PREFIX-N
    Agreement {
        repository: PathBuf,
        bucket: String,
        #[arg(long, default_value_t = 50)]
        commits: usize,
    },
    /// Requests and bytes for one-file commits from an empty disk, at an empty s3://BUCKET/PREFIX
    Bucket {
        repository: PathBuf,
        bucket: String,
        #[arg(long, default_value_t = 10)]
        commits: usize,
    },
    /// Feeds mutated input of every kind to an index's readers
    Fuzz {
        index: PathBuf,
        /// For each kind of input
        #[arg(long, default_value_t = 20.0)]
        seconds: f64,
        #[arg(long, default_value_t = 0)]
        seed: u64,
    },
    /// Full and incremental indexing, beside a bare tree-sitter parse and walk of the same files
    Index {
        repository: PathBuf,
        /// Repetitions of the full runs. 0 makes one, without those on one worker and with training
        #[arg(long, default_value_t = 3)]
        runs: usize,
        /// One-file commits to time
        #[arg(long, default_value_t = 40)]
        commits: usize,
    },
    /// A full index of one source root, beside javac's parse and attribution of it
    Javac { root: PathBuf },
    /// Replays commits under `watch` while DuckDB queries the views, and follows memory, files and disk
    Soak {
        repository: PathBuf,
        #[arg(long, default_value_t = 2000)]
        commits: usize,
    },
    /// Kills runs at random moments, and checks that each leaves a whole snapshot
    Kills {
        repository: PathBuf,
        #[arg(long, default_value_t = 1000)]
        kills: usize,
    },
    /// Paragraph vectors beside gensim's: training, inference and the quality of nearest neighbours
    Paragraphs(Projects),
    /// code2vec's subtoken F1 for hidden names
    Code2vec(Projects),
    /// The dense autoencoder's training beside PyTorch's
    Autoencoder(Projects),
    /// Completion and navigation through `lsp`: their quality, latency and memory, and those of Eclipse's server
    Editor {
        /// A repository, or with --jdtls, one source root
        root: PathBuf,
        #[arg(long, default_value_t = 2000)]
        sites: usize,
        /// The command that starts Eclipse's server
        #[arg(long)]
        jdtls: Option<String>,
    },
    /// The paragraph-vector ranker beside the same on gensim
    Sequences(Projects),
    /// Search on an index: making its own index, fresh and warm queries, and the recall of `similar`
    Search { index: PathBuf },
    /// Whether `impact` selects, for every method, each test class that executed it in a recording
    Selection { index: PathBuf, recording: PathBuf },
    /// Prints the examples from which `bench/fit_twins.py` fits the model of `missed-twin`
    Twins {
        repository: PathBuf,
        #[arg(long, default_value_t = 600)]
        commits: usize,
    },
    /// A steady rate of HTTP requests while a commit is published every second
    Load {
        repository: PathBuf,
        #[arg(long, default_value_t = 1000)]
        rate: usize,
        #[arg(long, default_value_t = 60)]
        seconds: usize,
    },
    /// An ONNX encoder beside Python's onnxruntime
    Onnx {
        repository: PathBuf,
        #[arg(long, default_value_t = 1000)]
        methods: usize,
    },
}

fn main() {
    dendra::runtime::deepen_global_pool();
    dendra::runtime::with_deep_stack(|| run(Args::parse().command));
}

fn run(command: Option<Command>) {
    match command {
        Some(Command::Index { repository, runs, commits }) => speed::index(&repository, runs, commits, |_, _| {}),
        Some(Command::Javac { root }) => speed::beside_javac(&root),
        Some(Command::Soak { repository, commits }) => soak::replay(&repository, commits),
        Some(Command::Kills { repository, kills }) => faults::kill_repeatedly(&repository, kills),
        Some(Command::Paragraphs(projects)) => models::beside_gensim(&projects),
        Some(Command::Code2vec(projects)) => models::name_prediction(&projects),
        Some(Command::Autoencoder(projects)) => models::beside_pytorch(&projects),
        Some(Command::Onnx { repository, methods }) => models::beside_onnxruntime(&repository, methods),
        Some(Command::Editor { root, sites, jdtls }) => editor::beside_peer(&root, sites, jdtls.as_deref()),
        Some(Command::Sequences(projects)) => models::ranker_beside_gensim(&projects),
        Some(Command::Search { index }) => search::queries(&index),
        Some(Command::Selection { index, recording }) => selection::against_recording(&index, &recording),
        Some(Command::Twins { repository, commits }) => twins::print_examples(&repository, commits),
        Some(Command::Load { repository, rate, seconds }) => search::load(&repository, rate, seconds),
        Some(Command::All { repositories, runs }) => {
            for repository in repositories {
                println!("\n{}", repository.display());
                // Each has a process of its own, since a child's peak memory starts at its parent's.
                for part in [&["features", "--runs", &runs.to_string()][..], &["peers"]] {
                    let mut bench = std::process::Command::new(std::env::current_exe().unwrap());
                    assert!(bench.args(part).arg(&repository).status().unwrap().success());
                }
            }
        }
        Some(Command::Features { repository, runs }) => speed::index(&repository, runs, 30, |scratch, index| {
            search::queries(&scratch.path(index));
            features::time_all(scratch, index);
        }),
        Some(Command::Peers { repository }) => peers::compare(&repository),
        Some(Command::Enlarge { repository, out, copies }) => enlarge::enlarge(&repository, &out, copies),
        Some(Command::Cluster { repository, runs }) => cluster::speed_up(&repository, runs),
        Some(Command::Agreement { repository, bucket, commits }) => cluster::agreement(&repository, &bucket, commits),
        Some(Command::Bucket { repository, bucket, commits }) => cluster::bucket_costs(&repository, &bucket, commits),
        Some(Command::Fuzz { index, seconds, seed }) => fuzzing::run(&index, seconds, seed),
        None => println!("Name a benchmark and a repository; `cargo bench -- --help` lists them."),
    }
}
