//! Samples of methods from repositories, for the benchmarks that call the library.

use std::collections::HashSet;
use std::path::PathBuf;

use dendra::facts::{FilePath, fingerprint};
use dendra::git::{Source, is_java};
use dendra::java::syntax::Kind;
use dendra::java::{Extractor, Method, MethodKind};
use itertools::Itertools;

#[derive(clap::Args)]
pub struct Projects {
    /// The repositories to train on
    #[arg(long, num_args = 1.., required = true)]
    train: Vec<PathBuf>,
    /// The repositories to test on
    #[arg(long, num_args = 1.., required = true)]
    pub test: Vec<PathBuf>,
    /// The most methods to train on
    #[arg(long, default_value_t = 20_000)]
    methods: usize,
    #[arg(long, default_value_t = 4000)]
    pub test_methods: usize,
}

impl Projects {
    /// What `read` makes of the training methods, and of the test methods. No body is among both.
    pub fn read<T: Send>(&self, read: impl Fn(&Method) -> T + Sync) -> [Vec<T>; 2] {
        let mut seen = HashSet::new();
        [(&self.train, self.methods), (&self.test, self.test_methods)]
            .map(|(roots, limit)| sample(roots, limit, &mut seen, &read))
    }
}

/// Distinct methods with bodies, an equal share from each repository that has enough.
pub fn sample<T: Send>(
    roots: &[PathBuf],
    limit: usize,
    seen: &mut HashSet<i64>,
    read: &(impl Fn(&Method) -> T + Sync),
) -> Vec<T> {
    dendra::runtime::with_deep_stack(|| {
        let mut sample = Vec::new();
        let mut extractor = Extractor::new(encoding_rs::UTF_8, Default::default());
        for (number, root) in roots.iter().enumerate() {
            let goal = sample.len() + (limit - sample.len()) / (roots.len() - number);
            let mut reader = Source::locate(root, false).unwrap().reader().unwrap();
            let listing = reader.list_commit(reader.commit(None).unwrap().as_deref()).unwrap().0;
            for (path, blob) in listing.into_iter().filter(|(path, _)| is_java(path)).sorted_by_key(fingerprint) {
                let Some(bytes) = (sample.len() < goal).then(|| reader.read(&path, &blob, 1 << 20).ok()).flatten()
                else {
                    continue;
                };
                extractor.extract(&FilePath::new("", &path), &Default::default(), &bytes, |file| {
                    let has_body = |method: &&Method| {
                        method.kind == MethodKind::Method && method.syntax.child(Kind::Block).is_some()
                    };
                    let new = file.methods.iter().filter(has_body).filter(|method| seen.insert(method.body_hash));
                    sample.extend(new.take(goal - sample.len()).map(read));
                });
            }
        }
        sample
    })
}
