//! The readers of text that is not Java source: what users paste or type, and the files that they keep.

use std::collections::BTreeMap;
use std::path::Path;

use dendra::error::Result;
use dendra::facts::FilePath;
use dendra::java::Extractor;
use dendra::models::tags::TagFolder;
use dendra::pipeline::Resolution;
use dendra::project::Project;
use dendra::query::history::{declarations, patch};
use dendra::query::{Service, explore, grep, similar};
use dendra::search::text::{Options, Pattern};

pub const REPORT: &str = "Closing a reader fails with \"Cannot read 12 bytes from é.txt\"
java.lang.IllegalStateException: closed
\tat java.base/java.util.ArrayList.forEach(ArrayList.java:1511)
\tat app//shop.app.Orders$1.lambda$total$0(Orders.java:12) ~[app.jar:1.0]
\tat shop.app.Orders.<init>(Unknown Source)
Caused by: a.B: {@link List#add(E)} <p>More &amp; more
\t... 3 more";

pub const PATTERNS: [&str; 3] =
    [r"new (Secure)?Random\([0-9]+L?\)", r"(?i)\btodo|fix[a-m]{2,3}$", r"^\s*(get|set)\w+é*\p{Lu}\z"];

pub const TAG: &str = include_str!("../../tests/data/format-1/index/tags/sorting.toml");

pub const FRAMES: &str = "Content-Length: 44\r\n\r\n{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"shutdown\"}\
    Content-Type: application/vscode-jsonrpc\r\ncontent-length:33\r\n\r\n{\"jsonrpc\":\"2.0\",\"method\":\"exit\"}";

pub const DISMISSED: &str =
    "# Reviewed\nmissed-twin:0a1b2c3d  # intended\nuntested {examples,bench}/**/[A-Z]*Demo?.java\nbroken-use a\\*b/**";

const BUILD_FILES: [(&str, &str); 7] = [
    (
        "maven/pom.xml",
        "<project><groupId>a</groupId><artifactId>top</artifactId><version>${v}</version><modules><module>m</module></modules>
         <properties><v>1.${w}</v><w>0</w><project.build.sourceEncoding>latin1</project.build.sourceEncoding></properties>
         <profiles><profile><activation><jdk>[1.8,)</jdk></activation><properties><w>2</w></properties></profile></profiles>
         <dependencyManagement><dependencies><dependency><groupId>b</groupId><artifactId>bom</artifactId>
         <version>[1,2)</version><scope>import</scope></dependency></dependencies></dependencyManagement></project>",
    ),
    (
        "maven/m/pom.xml",
        "<project><parent><groupId>a</groupId><artifactId>top</artifactId><version>1.0</version><relativePath>..</relativePath>
         </parent><artifactId>m</artifactId><build><directory>${basedir}/out</directory></build><dependencies><dependency>
         <groupId>${project.groupId}</groupId><artifactId>top</artifactId><type>test-jar</type><exclusions><exclusion>
         <groupId>*</groupId></exclusion></exclusions></dependency></dependencies></project>",
    ),
    ("settings.gradle", "rootProject.name = 'top'\ninclude 'a', ':b:c'\nproject(':a').projectDir = file('a') // one"),
    (
        "build.gradle",
        "plugins { id 'java' }\next { v = \"1.${w}\"; w = '0' }\nsubprojects { dependencies { api platform(\"b:bom:$v\") } }\n\
         project(':b:c') { compileJava.options.encoding = 'GBK'\n dependencies { implementation(project(':a')) { exclude group: 'x' }\n\
         testImplementation group: 'j', name: 'j', version: v /* old */ } }",
    ),
    ("a/build.gradle.kts", "val v: String by project\ndependencies { api(libs.bundles.all); api(libs.one)\n api(projects.b.c) }"),
    (
        "gradle/libs.versions.toml",
        "[versions]\nv = { strictly = '[1,2[' }\n[libraries]\none = { module = 'a:one', version.ref = 'v' }\n[bundles]\nall = ['one']",
    ),
    ("a/lombok.config", "import ../lombok.config\nconfig.stopBubbling = true\nlombok.accessors.prefix += m_\nclear lombok.log.fieldName"),
];

/// It saves reading the JDK again for each build.
static FIRST: std::sync::OnceLock<Project> = std::sync::OnceLock::new();

/// A bug report is searched for, and may also be taken for a Javadoc or a snippet.
pub fn report(service: &Service, text: &str) -> Result<()> {
    dendra::java::javadoc::plain(text);
    let _ = similar::snippet_example(text);
    explore::explore(&service.searcher, text).map(drop)
}

pub fn pattern(service: &Service, typed: &str, ignores_case: bool) -> Result<()> {
    let pattern = &Pattern::new(typed, Options { is_fixed: false, ignores_case })?;
    let request = grep::Request { pattern, repo: None, path: None, tests: None, enough: 20, deadline: None };
    grep::matches(&*service.text_index()?, &request).map(drop)
}

/// What history and review read of a file's two versions. The new one is also read as Kotlin.
pub fn edit(file: &FilePath, old: &str, new: &str) {
    let mut extractor = Extractor::new(encoding_rs::UTF_8, Default::default());
    let [before, after] = [old, new]
        .map(|text| extractor.extract(file, &Default::default(), text.as_bytes(), |it| declarations::of_file(&it)));
    declarations::compare(&file.path, &before, &after);
    patch::between(old, 1, new, 1);
    extractor.extract(&FilePath::new("", "A.kt"), &Default::default(), new.as_bytes(), |_| {});
}

/// A build with one file changed. `choice` may be any number.
pub fn build(choice: usize, change: impl FnOnce(&str) -> String) -> Result<()> {
    let mut files = BTreeMap::from(BUILD_FILES.map(|(path, text)| (FilePath::new("shop", path), text.to_owned())));
    let (path, text) = BUILD_FILES[choice % BUILD_FILES.len()];
    files.insert(FilePath::new("shop", path), change(text));
    let settings = Resolution { local_caches: false, build_outputs: false, ..Resolution::default() };
    let project =
        Project::discover(&files, &Default::default(), &settings, FIRST.get().unwrap_or(&Project::default()))?;
    FIRST.get_or_init(|| project);
    Ok(())
}

/// What an editor sends to the language server.
pub fn frames(mut bytes: &[u8]) {
    while dendra::lsp::framing::receive(&mut bytes, |_| {}).is_some() {}
    assert!(bytes.is_empty(), "only the end of the input stops the server");
}

pub fn tag(folder: &Path, text: &str) -> Result<()> {
    std::fs::write(folder.join("mutant.toml"), text).unwrap();
    let tag = TagFolder(folder.into()).read("mutant")?;
    for fit in tag.fits() {
        fit.score(fit.evidence(|_, _| 0.5));
    }
    Ok(())
}
