//! What one script says about each project that it configures.

use std::collections::{BTreeMap, HashMap};

use super::names::strings_in;
use super::notation::{Context, Declaration, Strength, Usage, platforms, split_call, without_parentheses};
use super::script::{Statement, split};
use crate::facts::{Text, last_segment};
use crate::project::dependency::Coordinates;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Audience {
    /// The script's own project, or each one that applies it.
    Own,
    Project(Text),
    Subprojects,
    AllProjects,
}

/// All the projects of its audience share it.
#[derive(Default)]
pub struct Block {
    pub dependencies: Vec<Declaration>,
    /// They add no dependency, but compete for its version.
    pub constraints: HashMap<Coordinates, Vec<Declaration>>,
    pub exclusions: Vec<Coordinates>,
    /// The ids of plugins, and the names of scripts without their endings.
    pub applied: Vec<Text>,
    /// Of the main sources, and of the tests.
    pub encodings: [Option<Text>; 2],
}

pub fn read(statements: &[Statement], context: Context) -> BTreeMap<Audience, Block> {
    let mut reader = Reader { context, blocks: BTreeMap::new(), around: Vec::new(), boot_platforms: Vec::new() };
    reader.read(statements, &Audience::Own);
    // With both plugins, Spring Boot's versions are managed without a word in the script.
    for block in reader.blocks.values_mut() {
        if block.applied.iter().any(|id| id == "io.spring.dependency-management") {
            block.dependencies.extend(reader.boot_platforms.iter().cloned());
        }
    }
    reader.blocks
}

struct Reader<'r> {
    context: Context<'r>,
    blocks: BTreeMap<Audience, Block>,
    /// The heads of the blocks around the current statement.
    around: Vec<&'r str>,
    boot_platforms: Vec<Declaration>,
}

impl<'r> Reader<'r> {
    fn read(&mut self, statements: &'r [Statement], audience: &Audience) {
        for statement in statements {
            let (function, arguments) = split_call(&statement.text);
            if function == "buildscript" || self.read_dependency(function, arguments, &statement.body, audience) {
                continue;
            }
            self.read_plugin(function, arguments, audience);
            self.read_encoding(&statement.text, audience);

            let inner = match (function, strings_in(arguments).next()) {
                ("subprojects", _) => Audience::Subprojects,
                ("allprojects" | "configure", _) if !arguments.starts_with('<') => Audience::AllProjects,
                ("project", Some(path)) if !statement.body.is_empty() => {
                    Audience::Project(self.context.names.project_folder(self.context.folder, path))
                }
                _ => audience.clone(),
            };
            self.block(&inner);
            self.around.push(&statement.text);
            self.read(&statement.body, &inner);
            self.around.pop();
        }
    }

    fn block(&mut self, audience: &Audience) -> &mut Block {
        self.blocks.entry(audience.clone()).or_default()
    }

    fn is_inside(&self, name: &str) -> bool {
        self.around.iter().any(|head| split_call(head).0.split('.').any(|part| part == name))
    }

    /// Returns whether the statement is about dependencies.
    fn read_dependency(&mut self, function: &str, arguments: &str, body: &[Statement], audience: &Audience) -> bool {
        let context = self.context;
        let is_inside = |name| self.is_inside(name) || function.split('.').rev().skip(1).any(|part| part == name);
        let declared = || context.declarations(arguments, body);
        match last_segment(function) {
            "mavenBom" => self.block(audience).dependencies.extend(platforms(declared(), Strength::Managed)),
            "dependency" if is_inside("dependencyManagement") => {
                self.constrain(declared(), Strength::Managed, audience);
            }
            "force" | "forcedModules" if is_inside("resolutionStrategy") => {
                let forced = context.declarations(arguments.trim_start_matches(['=', ' ']), &[]);
                self.constrain(forced, Strength::Forced, audience);
            }
            "exclude" if is_inside("configurations") && self.is_for_all_code(function) => {
                self.block(audience).exclusions.extend(context.exclusion(arguments));
            }
            name if is_inside("dependencies") => {
                let (configuration, arguments) = configuration_and_arguments(name, arguments);
                let Some(usage) = Usage::of(configuration) else { return false };
                let mut declarations = context.declarations(arguments, body);
                for declaration in &mut declarations {
                    declaration.usage = usage;
                }
                if is_inside("constraints") {
                    self.constrain(declarations, Strength::Minimum, audience);
                } else {
                    self.block(audience).dependencies.extend(declarations);
                }
                // Gradle also accepts a declaration in the block of another.
                for nested in body {
                    let (function, arguments) = split_call(&nested.text);
                    if Usage::of(function).is_some() {
                        self.read_dependency(function, arguments, &nested.body, audience);
                    }
                }
            }
            _ => return false,
        }
        true
    }

    /// Whether a statement under `configurations` is about one that both the main code and the tests compile against.
    fn is_for_all_code(&self, function: &str) -> bool {
        let heads = self.around.iter().map(|head| split_call(head).0).chain([function]);
        let is_conditional = self.around.iter().any(|head| split_call(head).0 == "if");
        let mut names = heads.flat_map(|head| head.split('.'));
        !is_conditional && names.any(|name| ["all", "configureEach", "implementation"].contains(&name))
    }

    fn constrain(&mut self, declarations: Vec<Declaration>, at_least: Strength, audience: &Audience) {
        for mut declaration in declarations {
            declaration.strength = declaration.strength.max(at_least);
            let coordinates = declaration.dependency.coordinates();
            self.block(audience).constraints.entry(coordinates).or_default().push(declaration);
        }
    }

    fn read_plugin(&mut self, function: &str, arguments: &str, audience: &Audience) {
        let is_in_plugins = self.around.last() == Some(&"plugins");
        if function != "apply" && !is_in_plugins {
            return;
        }
        // Kotlin also names a plugin in backticks.
        let written = strings_in(arguments).last().filter(|_| !is_in_plugins).or(strings_in(arguments).next());
        let file_name = written.unwrap_or(arguments.trim_matches('`')).rsplit('/').next().unwrap_or_default();
        let id = super::without_ending(file_name).unwrap_or(file_name);
        if id == "org.springframework.boot"
            && let Some((_, version)) = arguments.split_once(" version")
        {
            let version = self.context.value(without_parentheses(version.split(" apply").next().unwrap_or("").trim()));
            let bom = format!("'{id}:spring-boot-dependencies:{version}'");
            self.boot_platforms = platforms(self.context.declarations(&bom, &[]), Strength::Managed);
        }
        if !pattern!(r"apply[\s(]+false").is_match(arguments) {
            self.block(audience).applied.push(id.into());
        }
    }

    fn read_encoding(&mut self, text: &str, audience: &Audience) {
        if !text.contains("ncoding") {
            return;
        }
        let setting = pattern!(r#"(?:-encoding["']\s*(?:,|<<)|\b(?:encoding|setEncoding)\s*[=( ])\s*([^)\]},;<]+)"#);
        let Some(found) = setting.captures(text) else { return };
        let written = found[1].trim_start_matches(['=', ' ']);
        let constant = pattern!(r"Charsets\.(\w+)").captures(written).map(|found| Text::new(&found[1]));
        let name = constant.unwrap_or_else(|| self.context.value(written));
        let place = self.around.join(" ") + text;
        let named = ["compileJava", "compileTestJava"].map(|task| place.contains(task));
        let is_for_all =
            named == [false, false] && (place.contains("JavaCompile") || place.contains("AbstractCompile"));
        for (encoding, is_named) in self.block(audience).encodings.iter_mut().zip(named) {
            if (is_named || is_for_all) && !name.contains('$') {
                *encoding = Some(name.clone());
            }
        }
    }
}

/// `add("api", library)` is another way to write `api(library)`.
fn configuration_and_arguments<'t>(function: &'t str, arguments: &'t str) -> (&'t str, &'t str) {
    match split(without_parentheses(arguments), ',')[..] {
        [configuration, library, ..] if function == "add" => (configuration.trim_matches(['"', '\'']), library),
        _ => (function, arguments),
    }
}
