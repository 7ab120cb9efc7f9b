//! The shapes that repositories and paths come in.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use crate::support::{Fixture, SHOP, assert_has, commit, duckdb, git, succeeded};

#[test]
fn odd_folders_paths_and_copies_are_indexed_and_links_are_not() {
    let fixture = Fixture::empty();
    let paths = ["build/A.java", "it's \"a\" *[x]/A.java", "out/vendor/A.java", "target/dist/A.java", "中文/A.java"];
    for path in &paths {
        fixture.write(path, "class A { void f() {} }");
    }
    fixture.write(OsStr::from_bytes(b"caf\xE9/A.java"), "class A { void f() {} }");
    for (target, link) in
        [("/etc/hostname", "Absolute.java"), ("nowhere", "Dangling.java"), (".", "loop"), ("build/A.java", "Link.java")]
    {
        symlink(target, fixture.repo.join(link)).unwrap();
    }
    fixture.commit("");
    let mut expected = [&paths[..1], &["caf\\xE9/A.java"], &paths[1..]].concat();
    for flags in [&["--worktree"][..], &[]] {
        fixture.update(flags);
        assert_eq!(fixture.sql("SELECT path FROM files JOIN methods USING (path) ORDER BY 1"), expected);
    }
    fixture.git(&["rm", "-q", expected.remove(0)]);
    fixture.commit("");
    fixture.update(&[]);
    assert_eq!(fixture.sql("SELECT path FROM methods ORDER BY 1"), expected);
}

#[test]
fn the_views_open_wherever_the_index_is() {
    let mut fixture = Fixture::indexed("//- Decoy.java\nclass Decoy {}");
    fs::rename(&fixture.index, fixture.path("a1")).unwrap();
    fixture.commit("//- Real.java\nclass Real {}");
    for folder in
        [&b"a[1]"[..], b"a?", b"it's * here", b"repo=x/index", "索引".as_bytes(), b"caf\xE9", b"back\\slash[1]"]
    {
        fixture.index = fixture.path("").join(OsStr::from_bytes(folder));
        fixture.update(&[]);
        assert_eq!(fixture.sql("SELECT repo, path FROM files"), ["shop|Decoy.java", "shop|Real.java"]);
    }
}

#[test]
fn every_kind_of_clone_gives_the_same_rows() {
    let fixture = Fixture::indexed(SHOP);
    let rows = "SELECT sum(hash(m)::HUGEINT) FROM methods m";
    let (expected, url) = (fixture.value(rows), format!("file://{}", fixture.repo.display()));
    let root = fixture.path("");
    git(&root, &["clone", "-q", "--bare", "shop", "bare/shop.git"]);
    git(&root, &["clone", "-q", "--depth", "1", &url, "shallow/shop"]);
    fixture.git(&["worktree", "add", "-q", "../linked/shop"]);
    git(&root, &["init", "-q", "--object-format=sha256", "sha256/shop"]);
    commit(&fixture.path("sha256/shop"), SHOP);
    for (path, text) in crate::support::split_files(SHOP) {
        fixture.file(&format!("plain/shop/{path}"), text);
    }
    for source in ["bare/shop.git", "shallow/shop", "linked/shop", "sha256/shop", "plain/shop", &url] {
        fixture.ok(&["index", source]);
        assert_eq!(fixture.value(rows), expected, "{source}");
        fixture.verify();
    }
}

/// The repository is stored, since git can make one only from version 2.45.
#[test]
fn a_reftable_repository_is_read() {
    let fixture = Fixture::empty();
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/reftable.git");
    for entry in walkdir::WalkDir::new(archive).into_iter().flatten().filter(|entry| entry.path().is_file()) {
        fixture.file(
            &format!("reftable.git/{}", entry.path().strip_prefix(archive).unwrap().display()),
            fs::read(entry.path()).unwrap(),
        );
    }
    fixture.ok(&["index", "reftable.git"]);
    assert_eq!(fixture.sql("SELECT repo, name FROM methods"), ["reftable|f"]);
}

#[test]
fn a_subfolder_keeps_paths_from_the_root() {
    let fixture = Fixture::with(SHOP);
    fixture.ok(&["index", "shop/core"]);
    assert_eq!(fixture.sql("SELECT DISTINCT repo, module FROM files"), ["shop|core"]);
    fixture.verify();
}

#[test]
fn a_submodule_is_indexed_at_its_pinned_commit_or_reported() {
    let fixture = Fixture::with("//- App.java\nclass App { void f() { new Lib().pinned(); } }");
    git(&fixture.path(""), &["init", "-q", "lib"]);
    commit(&fixture.path("lib"), "//- src/Lib.java\nclass Lib { void pinned() {} }");
    fixture.git(&["submodule", "add", "-q", "../lib", "vendor/lib"]);
    fixture.commit("");
    git(&fixture.path(""), &["clone", "-q", "shop", "clone"]);
    commit(&fixture.path("lib"), "//- src/Lib.java\nclass Lib { void later() {} }");

    assert_has(&fixture.ok(&["index", "clone"]), &["vendor/lib", "git submodule update"]);
    assert_eq!(fixture.targets("pinned"), ["missing type Lib"]);
    git(&fixture.path("clone"), &["submodule", "update", "-q", "--init"]);
    fixture.ok(&["index"]);
    assert_eq!(
        (fixture.targets("pinned"), fixture.sql("SELECT path FROM files")),
        (vec!["Lib()".into()], vec!["App.java".into(), "vendor/lib/src/Lib.java".into()])
    );
    git(&fixture.path("clone"), &["submodule", "update", "-q", "--remote"]);
    commit(&fixture.path("clone"), "");
    fixture.ok(&["index"]);
    assert_eq!(fixture.sql("SELECT name FROM methods"), ["f", "later"]);
    fixture.verify();
}

#[test]
fn a_partial_clone_says_what_is_missing_and_recovers_when_it_arrives() {
    let fixture = Fixture::with(SHOP);
    fixture.git(&["config", "uploadpack.allowFilter", "true"]);
    git(
        &fixture.path(""),
        &["clone", "-q", "--bare", "--filter=blob:none", &format!("file://{}", fixture.repo.display()), "partial.git"],
    );
    assert_has(
        &fixture.ok(&["index", "partial.git"]),
        &["5 files not fully indexed", "git fetch --refetch --no-filter"],
    );
    git(&fixture.path("partial.git"), &["fetch", "-q", "--refetch", "--no-filter"]);
    fixture.ok(&["index"]);
    assert_eq!(fixture.value("SELECT count(problem), count(*) FROM files"), "0|5");
    fixture.verify();
}

#[test]
fn another_users_repository_is_refused_with_the_fix() {
    let fixture = Fixture::with(SHOP);
    // Only root can give a folder away, and for anyone else the root folder is another user's.
    if std::os::unix::fs::chown(&fixture.repo, Some(54_321), None).is_err() {
        fixture.git(&["config", "core.worktree", "/"]);
    }
    fixture.fails(&["index", "shop"], 1, &["git config --global --add safe.directory"]);
    fixture.file("home/.gitconfig", "[safe]\ndirectory = *");
    assert_has(&fixture.ok(&["index", "shop/.git"]), &["5 files"]);
}

#[test]
fn nothing_to_index_gives_a_valid_index_and_models_come_with_the_code() {
    let mut fixture = Fixture::empty();
    assert_has(&fixture.ok(&["index", "shop"]), &["no commits"]);
    assert_eq!(
        fixture.value(
            "SELECT (FROM snapshot SELECT commit_id), (FROM call_ngrams SELECT count(*)), count(*) FROM neurons \
             WHERE class <> 'dead'"
        ),
        "NULL|0|0"
    );
    fixture.commit("//- README\nHello");
    fixture.update(&[]);
    assert_has(&fixture.ok(&["status"]), &["no Java files"]);
    fixture.commit("//- A.java\nclass A { void a() {} void b() {} void c() {} }");
    // A model with settings of its own is trained here, which takes more methods.
    fixture.index = fixture.path("trained");
    fixture.update_with("[training]\nseed = 2");
    fixture.fails(&["neurons", "--network", "sparse"], 1, &["no network `sparse` yet", "min_methods"]);
    fixture.verify();
    fixture.commit(&format!(
        "//- B.java\nclass B {{ {} }}",
        (0..200).map(|n| format!("int get{n}() {{ return {n}; }}")).collect::<String>()
    ));
    fixture.update(&[]);
    assert_eq!(
        fixture.value("SELECT count(*), len(any_value(vector)), (FROM neurons SELECT count(*) WHERE network = 'sparse') FROM embeddings"),
        "203|256|2624"
    );
}

#[test]
fn the_default_index_ignores_itself_and_a_bare_run_repeats_the_last() {
    let fixture = Fixture::with(SHOP);
    let run = || {
        succeeded(fixture.command(&["index"]).env_remove("DENDRA_INDEX").current_dir(&fixture.repo).output().unwrap())
    };
    assert_has(&run(), &["duckdb -init .dendra/views.sql", "dendra callers "]);
    assert_has(&run(), &["nothing new"]);
    assert_eq!(fixture.git(&["status", "--porcelain"]), "");
}

#[test]
fn calls_cross_from_one_source_to_another() {
    let fixture = Fixture::with(SHOP);
    fixture.file("client/Client.java", "class Client { void f(shop.Buffer buffer) { buffer.write(\"\"); } }");
    let pipeline = fixture
        .file("pipeline.toml", "[[sources]]\nlocation = 'shop'\nname = 'server'\n[[sources]]\nlocation = 'client'");
    fixture.ok(&["index", "--pipeline", &pipeline]);
    let edge =
        "SELECT m.repo, m.signature FROM calls c JOIN methods m ON c.target_id = m.method_id WHERE c.repo = 'client'";
    assert_eq!(fixture.sql(edge), ["server|write(String)"]);
    fixture.ok(&["index", "client"]);
    assert_eq!(
        (fixture.sql("SELECT DISTINCT repo FROM files"), fixture.targets("write")),
        (vec!["client".into()], vec!["missing type shop.Buffer".into()])
    );
    fixture.verify();
    fixture.file("other/client/A.java", "");
    fixture.fails(&["index", "client", "other/client"], 2, &["two sources are named `client`"]);
}

#[test]
fn heads_share_their_files_and_can_be_compared() {
    let fixture = Fixture::indexed(SHOP);
    fixture.git(&["checkout", "-qb", "topic"]);
    fixture.commit("//- Topic.java\nclass Topic { void only() {} }");
    fixture.git(&["checkout", "-q", "main"]);
    assert_eq!(fixture.json(&["index", "--head", "topic", "--rev", "topic"])["parsed_files"], 1);
    let topic = fixture.ok(&["views", "--head", "topic", "--schema", "my \"topic\""]);
    assert_eq!(
        fixture.sql(&format!("{topic} SELECT name FROM \"my \"\"topic\"\"\".methods EXCEPT SELECT name FROM methods")),
        ["only"]
    );

    fixture.git(&["branch", "-f", "topic", "main"]);
    fixture.ok(&["index"]);
    let views = fs::read_to_string(fixture.index.join("heads/topic/views.sql")).unwrap();
    assert_eq!(duckdb(&format!("{views} SELECT rev, (FROM files SELECT count(*)) FROM snapshot")), ["topic|5"]);
    fixture.ok(&["gc", "--all"]);
    fixture.ok(&["verify", "--head", "topic"]);
    fs::write(fixture.index.join("heads/topic/manifest.json"), "{").unwrap();
    fixture.fails(&["index"], 0, &["topic/manifest.json is damaged", "rebuilt"]);
    fixture.ok(&["verify", "--head", "topic"]);
    fs::write(fixture.index.join("heads/topic/manifest.json"), "{").unwrap();
    fixture.ok(&["gc", "--all", "--drop-head", "topic"]);
    fixture.fails(&["status", "--head", "topic"], 1, &["no head `topic`"]);
    fixture.fails(&["status", "--head", "../x"], 2, &["cannot name a head"]);
    fixture.verify();
}

#[test]
fn a_bare_repository_needs_no_config() {
    let fixture = Fixture::with(SHOP);
    fixture.git(&["clone", "-q", "--bare", ".", "../mirrors/copy"]);
    std::fs::remove_file(fixture.path("mirrors/copy/config")).unwrap();
    fixture.ok(&["index", "mirrors/copy"]);
    assert_eq!(fixture.value("SELECT repo, count(*) FROM files GROUP BY ALL"), "copy|5");
}

#[test]
fn a_work_tree_with_a_sparse_or_a_split_index_is_read() {
    let cases: [(&[&str], &str); 2] =
        [(&["sparse-checkout", "set", "--sparse-index", "core"], "3"), (&["update-index", "--split-index"], "6")];
    for (change, files) in cases {
        let fixture = Fixture::with(&format!("{SHOP}//- .gitignore\n*Generated.java\n"));
        fixture.write("core/KeptGenerated.java", "class KeptGenerated {}");
        fixture.write("core/IgnoredGenerated.java", "class IgnoredGenerated {}");
        fixture.git(&["add", "-f", "core/KeptGenerated.java"]);
        fixture.git(change);
        fixture.update(&["--worktree"]);
        assert_eq!(fixture.value("SELECT count(*) FROM files"), files);
    }
}
