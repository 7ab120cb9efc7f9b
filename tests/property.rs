//! The index equals the oracle after every step of random histories, in which models and tables also come and go.
//!
//! Names come from a tiny pool, so that types collide, shadow each other, inherit in circles and
//! vanish while still in use. Shards hold two files and the cache almost nothing, so that they split
//! and are evicted all the time.

use std::collections::BTreeMap;

use dendra::dataflow::Tables;
use dendra::facts::Text;
use dendra::index::{Indexer, Request, Resources};
use dendra::progress::Silent;
use dendra::query::Snapshot;
use dendra::store::Head;
use dendra::tables::kinds::{FromParsedFile, FromResolvedFile, ParsedFile, PerFile, Registry, ResolvedFile};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::new_table::CalledTypeRow;
use crate::oracle::Oracle;
use crate::support::{Fixture, TINY_MODELS, open_indexer};

const ROOTS: [&str; 3] = ["a/src/main/java", "a/src/test/java", "b/src/main/java"];
const PACKAGES: [&str; 2] = ["p", "q"];
const CLASSES: [&str; 4] = ["A", "B", "C", "String"];
const TYPES: [&str; 12] = ["A", "B", "C", "String", "p.A", "q.B", "N", "A.N", "int", "T", "A<B>", "Object"];
const IMPORTS: [&str; 9] = [
    "",
    "",
    "",
    "import p.*;",
    "import q.*;",
    "import q.B;",
    "import static p.A.*;",
    "import static q.B.K;",
    "import p.A.N;",
];
const CONSTANTS: [&str; 6] = ["1", "70000", "K", "A.K + 1", "q.B.K * 2", "N.K"];
const NAMES: [&str; 2] = ["f", "g"];

/// A file's place, and its parts.
type Place = (&'static str, &'static str, &'static str);

#[derive(Debug, Clone)]
struct File {
    import: &'static str,
    header: String,
    members: Vec<String>,
}

#[derive(Debug, Clone)]
enum Edit {
    Write(Place, File),
    Header(usize, String),
    Import(usize, &'static str),
    AddMember(usize, String),
    RemoveMember(usize, usize),
    Move(usize, Place),
    Delete(usize),
    DependOnB(bool),
    Revert(usize),
}

fn places() -> impl Strategy<Value = Place> {
    (select(&ROOTS[..]), select(&PACKAGES[..]), select(&CLASSES[..]))
}

fn headers() -> impl Strategy<Value = String> {
    let supertype = prop_oneof![
        Just(String::new()),
        select(&TYPES[..]).prop_map(|ty| format!("extends {ty}")),
        select(&CLASSES[..]).prop_map(|ty| format!("extends A implements {ty}"))
    ];
    (select(&["public class", "class", "public interface"][..]), select(&["", "<T>", "<T extends B>"][..]), supertype)
        .prop_map(|(kind, params, supertype)| format!("{kind} @{params} {supertype}"))
}

fn members() -> impl Strategy<Value = String> {
    let ty = || select(&TYPES[..]);
    let name = || select(&NAMES[..]);
    let receiver = select(&["", "x.", "x.f(x).", "v.", "x.v.", "super.", "A.", "new B().", "new N()."][..]);
    let call = (
        receiver,
        name(),
        select(&["x", "1", "null", "this", "v", "y -> y.g(1)", "A::f", "x + \"\"", "v ? 'c' : K"][..]),
    )
        .prop_map(|(on, name, arg)| format!("{on}{name}({arg});"));
    let method = (
        select(&["public", "private", "public static", ""][..]),
        ty(),
        name(),
        ty(),
        prop::collection::vec(call, 0..4),
    );
    prop_oneof![
        5 => method.prop_map(|(access, returns, name, param, calls)| format!("{access} {returns} {name}({param} x) {{ {} }}", calls.concat())),
        1 => (ty(), name(), ty()).prop_map(|(returns, name, param)| format!("{returns} {name}({param} x);")),
        1 => ty().prop_map(|ty| format!("public {ty} v;")),
        2 => select(&CONSTANTS[..]).prop_map(|value| format!("public static final int K = {value};")),
        1 => (ty(), select(&CONSTANTS[..])).prop_map(|(ty, value)| format!("@{ty}({value}) int w;")),
        1 => ty().prop_map(|ty| format!("public static class N extends {ty} {{ public {ty} f(int x) {{ g(x); }} }}")),
    ]
}

fn writes() -> impl Strategy<Value = Edit> {
    let file = (select(&IMPORTS[..]), headers(), prop::collection::vec(members(), 1..5));
    (places(), file).prop_map(|(place, (import, header, members))| Edit::Write(place, File { import, header, members }))
}

fn edits() -> impl Strategy<Value = Edit> {
    let any = || 0..100usize;
    prop_oneof![
        2 => writes(),
        2 => (any(), headers()).prop_map(|(file, header)| Edit::Header(file, header)),
        2 => (any(), select(&IMPORTS[..])).prop_map(|(file, import)| Edit::Import(file, import)),
        3 => (any(), members()).prop_map(|(file, member)| Edit::AddMember(file, member)),
        2 => (any(), any()).prop_map(|(file, member)| Edit::RemoveMember(file, member)),
        2 => (any(), places()).prop_map(|(file, place)| Edit::Move(file, place)),
        2 => any().prop_map(Edit::Delete),
        1 => proptest::bool::ANY.prop_map(Edit::DependOnB),
        1 => any().prop_map(Edit::Revert),
    ]
}

#[derive(Clone, Default)]
struct Tree {
    files: BTreeMap<Place, File>,
    depends_on_b: bool,
}

impl Tree {
    fn apply(&mut self, edit: Edit, earlier: &[Tree]) {
        let places: Vec<Place> = self.files.keys().copied().collect();
        let place = |number: usize| places[number % places.len()];
        let mut change =
            |number, change: &mut dyn FnMut(&mut File)| change(self.files.get_mut(&place(number)).unwrap());
        match edit {
            Edit::Write(place, file) => _ = self.files.insert(place, file),
            Edit::DependOnB(depends) => self.depends_on_b = depends,
            Edit::Revert(number) => *self = earlier.get(number % earlier.len().max(1)).cloned().unwrap_or_default(),
            _ if places.is_empty() => {}
            Edit::Header(file, header) => change(file, &mut |file| file.header.clone_from(&header)),
            Edit::Import(file, import) => change(file, &mut |file| file.import = import),
            Edit::AddMember(file, member) => change(file, &mut |file| file.members.push(member.clone())),
            Edit::RemoveMember(file, member) => change(file, &mut |file| {
                let count = file.members.len();
                file.members.extract_if(member % count.max(1).., |_| true).next();
            }),
            Edit::Move(file, to) => _ = self.files.remove(&place(file)).map(|file| self.files.insert(to, file)),
            Edit::Delete(file) => _ = self.files.remove(&place(file)),
        }
    }

    /// By path.
    fn texts(&self) -> BTreeMap<String, String> {
        let java = self.files.iter().map(|((root, package, class), file)| {
            let text = format!(
                "package {package}; {}\n{} {{\n{}\n}}\n",
                file.import,
                file.header.replace('@', class),
                file.members.join("\n")
            );
            (format!("{root}/{package}/{class}.java"), text)
        });
        let build = self.depends_on_b.then(|| ("a/build.gradle".into(), "dependencies { api project(':b') }".into()));
        // It shares shards with the Java files, and comes and goes with one of them.
        let kotlin = self
            .files
            .keys()
            .next()
            .map(|(root, package, class)| (format!("{root}/{package}/B.kt"), format!("val x = {class}()")));
        java.chain(build).chain(kotlin).collect()
    }

    fn commit(&self, repo: &git2::Repository) {
        let mut tree = git2::build::TreeUpdateBuilder::new();
        for (path, text) in self.texts() {
            tree.upsert(path, repo.blob(text.as_bytes()).unwrap(), git2::FileMode::Blob).unwrap();
        }
        let empty = repo.find_tree(repo.treebuilder(None).unwrap().write().unwrap()).unwrap();
        let tree = repo.find_tree(tree.create_updated(repo, &empty).unwrap()).unwrap();
        let author = git2::Signature::now("Test", "test@example.invalid").unwrap();
        repo.set_head_detached(repo.commit(None, &author, &author, "Step", &tree, &[]).unwrap()).unwrap();
    }
}

dendra::table! {
    /// One row for each file that is parsed.
    pub struct ImportCountRow in "import_counts" {
        path: Text,
        imports: i32,
    }
}

dendra::table! {
    /// One row for each file that is resolved.
    pub struct FailureCountRow in "failure_counts" {
        path: Text,
        failures: i32,
    }
}

impl PerFile for ImportCountRow {
    fn path(&self) -> &Text {
        &self.path
    }
}

impl PerFile for FailureCountRow {
    fn path(&self) -> &Text {
        &self.path
    }
}

impl FromParsedFile for ImportCountRow {
    fn rows(file: &ParsedFile, rows: &mut Vec<Self>) {
        rows.push(Self { path: file.unit.file.path.clone(), imports: file.unit.outline.imports.len() as i32 });
    }
}

impl FromResolvedFile for FailureCountRow {
    fn rows(file: &ResolvedFile, rows: &mut Vec<Self>) {
        let failures = file.resolved.calls.iter().filter(|call| call.target.is_err()).count() as i32;
        rows.push(Self { path: file.unit.file.path.clone(), failures });
    }
}

/// How a new process is set up.
#[derive(Debug, Clone, Copy)]
struct Process {
    workers: usize,
    /// Its network's name sorts first, which moves the other's histograms.
    has_more_models: bool,
    /// With two tags, which read its structures.
    has_behaviours: bool,
    /// Whether it has the extra table of each stage.
    more_tables: [bool; 3],
}

fn processes() -> impl Strategy<Value = Process> {
    let seldom = || proptest::bool::weighted(0.3);
    let choices = (1..=3usize, seldom(), proptest::bool::ANY, [seldom(), seldom(), seldom()]);
    choices.prop_map(|(workers, has_more_models, has_behaviours, more_tables)| Process {
        workers,
        has_more_models,
        has_behaviours,
        more_tables,
    })
}

/// Each is known of some methods, one by how their calls resolve, and is inferred for others.
fn write_tags(fixture: &Fixture) {
    let (features, _) = dendra::java::structure::snippet_features("x.f(null);");
    let weights: String = features.iter().map(|feature| format!("{feature:08x} = 0.25\n")).collect();
    let fit = "[fit]\nnetwork = 'behaviour'\nmodel = 'structure-1'\nbias = -1.0\n[fit.pattern]\nskeleton = ''\n";
    for (name, definition) in [("callers", "calls = ['A.f', 'B.*']"), ("named", "name = ['g']")] {
        fixture.file(
            &format!("index/tags/{name}.toml"),
            format!("[definition]\n{definition}\n{fit}[fit.pattern.weights]\n{weights}"),
        );
    }
}

impl Process {
    fn register_more(&self, registry: &mut impl Registry) {
        let [parsed, resolved, aggregate] = self.more_tables;
        if parsed {
            registry.parsed::<ImportCountRow>();
        }
        if resolved {
            registry.resolved::<FailureCountRow>();
        }
        if aggregate {
            registry.aggregate::<CalledTypeRow>();
        }
    }

    fn start(&self, fixture: &Fixture, cache_bytes: u64) -> Indexer {
        let mut pipeline = format!("{TINY_MODELS}[resolution]\nlocal_caches = false\n[retention]\nminutes = 0\n");
        if self.has_behaviours {
            pipeline += "[networks.behaviour]\nkind = 'behaviour'\n";
        }
        if self.has_more_models {
            pipeline += "[embeddings.ast]\nkind = 'ast2vec'\ndimensions = 8\n[networks.direct]\nkind = 'direct'\nembedding = 'ast'";
        }
        let pipeline = Some(fixture.file("pipeline.toml", pipeline).into());
        let request = Request { sources: vec![fixture.repo.clone()], pipeline, ..Request::default() };
        let mut tables = Tables::default();
        self.register_more(&mut tables);
        let resources = Resources {
            workers: self.workers,
            cache_bytes,
            files_per_shard: Some(2),
            tables: tables.into(),
            ..Resources::default()
        };
        let indexer = open_indexer(&fixture.index, &request, &resources);
        write_tags(fixture);
        indexer
    }
}

/// A commit's edits, and the process that takes over if there is a restart.
type Step = (Vec<Edit>, Option<Process>);

/// The first step must start a process.
fn replay(steps: impl IntoIterator<Item = Step>, cache_bytes: u64) {
    let fixture = Fixture::empty();
    let repo = git2::Repository::open(&fixture.repo).unwrap();
    let mut running = None;
    let mut tree = Tree::default();
    let mut earlier = Vec::new();
    for (edits, restart) in steps {
        for edit in edits {
            tree.apply(edit, &earlier);
        }
        tree.commit(&repo);
        earlier.push(tree.clone());
        if let Some(process) = restart {
            drop(running.take());
            running = Some((process, process.start(&fixture, cache_bytes)));
        }
        let (process, indexer) = running.as_mut().unwrap();
        let notes = indexer.update(&Head::default(), &Silent).unwrap().notes;
        assert!(notes.iter().all(|note| !process.has_behaviours && note.contains("has no rows")), "{notes:?}");

        let snapshot = Snapshot::open(&fixture.index, &Head::default()).unwrap();
        assert_eq!(snapshot.manifest.tags.len(), if process.has_behaviours { 2 } else { 0 });
        let mut oracle = Oracle::new(&snapshot, &tree.texts());
        dendra::tables::register(&mut oracle);
        process.register_more(&mut oracle);
        // Nothing is stored that the oracle has not accounted for.
        let sharded = snapshot.manifest.shards().flat_map(|(_, shard)| shard.tables.keys());
        for table in sharded.chain(snapshot.manifest.tables.keys()).map(|part| dendra::store::table_of(part)) {
            assert!(oracle.checked.contains(&table) || ["snapshot", "method_history"].contains(&table), "{table}");
        }
    }
    assert_eq!(fixture.sql("SELECT unresolved FROM calls WHERE unresolved LIKE 'internal%'"), [""; 0]);
}

fn config(cases: u32) -> Config {
    // PROPTEST_CASES and PROPTEST_RNG_SEED override these, for a longer hunt.
    proptest::test_runner::contextualize_config(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    })
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn histories_with_restarts_equal_the_oracle(
        start in prop::collection::vec(writes(), 0..20),
        first in processes(),
        steps in prop::collection::vec((prop::collection::vec(edits(), 0..3), prop::option::weighted(0.4, processes())), 1..14),
    ) {
        replay([(start, Some(first))].into_iter().chain(steps), 1 << 20);
    }
}

proptest! {
    #![proptest_config(config(3))]

    #[test]
    fn a_long_watch_with_evictions_equals_the_oracle(
        start in prop::collection::vec(writes(), 20),
        steps in prop::collection::vec(edits(), 60),
        process in processes(),
    ) {
        let steps = steps.into_iter().map(|edit| (vec![edit], None));
        replay([(start, Some(process))].into_iter().chain(steps), 6_000);
    }
}
