//! A command for each question of the registry.

use std::io::IsTerminal;
use std::path::Path;

use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, Subcommand, value_parser};

use super::output::{self, Bar};
use super::shared::Shared;
use crate::api::{self, Context, Printout, Question, Registry, Reply};
use crate::error::Result;
use crate::eval::scratch::ScratchIndex;
use crate::git::{Source, SourceKind};
use crate::pipeline::Pipeline;
use crate::store::Store;

type Ask = Box<dyn FnOnce(&Shared) -> Result<()> + Send>;

pub enum Asked {
    Question(Ask),
    /// `history --fill`, with its number of commits. It writes, and so is no question.
    FillHistory(usize),
}

/// Answers from the current snapshot, and prints the answer.
pub fn ask<Q: Question>(shared: &Shared, question: &Q) -> Result<()> {
    let bar = Bar::new();
    let mut scratch = None;
    let snapshot = match shared.snapshot() {
        Err(error) if !Q::NEEDS_INDEX && !Store::new(shared.dir, 0).is_in_bucket() && !shared.dir.exists() => {
            let here = Source::locate(Path::new("."), false)?;
            if here.kind == SourceKind::Folder {
                return Err(error);
            }
            output::to_stderr(
                "note: there is no index, so a temporary one is made; `dendra index` saves that next time",
            );
            scratch.insert(ScratchIndex::new(here.root, &Pipeline::load(Path::new("default"))?)?).open_at(None)?
        }
        other => other?,
    };
    let context = Context::for_command(snapshot, &bar);
    let reply = Reply::to(question, &context)?;
    let mut out = Printout::new(context.snapshot());
    // Unmapping its files would only delay the exit.
    std::mem::forget(context);
    drop(bar);
    out.has_colour = std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
    if shared.json {
        question.print_json(&reply, &mut out);
    } else {
        question.print(&reply.answer, &mut out);
    }
    output::print(&out);
    question.failure(&reply.answer).map_or(Ok(()), Err)
}

struct Entry {
    name: &'static str,
    add_arguments: fn(Command) -> Command,
    parse: fn(&ArgMatches) -> Result<Ask, clap::Error>,
}

#[derive(Default)]
struct Commands(Vec<Entry>);

impl Registry for Commands {
    fn with_command<Q: Question + Args>(&mut self) {
        self.0.push(Entry { name: Q::NAME, add_arguments: Q::augment_args, parse: parse::<Q> });
    }

    fn within_command<Q: Question>(&mut self) {}
}

fn parse<Q: Question + Args>(matches: &ArgMatches) -> Result<Ask, clap::Error> {
    let question = Q::from_arg_matches(matches)?;
    Ok(Box::new(move |shared| ask(shared, &question)))
}

fn commands() -> Vec<Entry> {
    let mut commands = Commands::default();
    api::register(&mut commands);
    commands.0
}

fn with_fill(history: Command) -> Command {
    let fill = Arg::new("fill")
        .long("fill")
        .help("Fill the method_history view from this many commits of each source")
        .value_name("COMMITS")
        .value_parser(value_parser!(usize))
        .num_args(0..=1)
        .default_missing_value("1000");
    history
        .arg(fill)
        .mut_arg("method", |method| method.required(false).required_unless_present("fill").conflicts_with("fill"))
}

impl Subcommand for Asked {
    fn augment_subcommands(mut parent: Command) -> Command {
        for entry in commands() {
            let command = (entry.add_arguments)(Command::new(entry.name));
            parent = parent.subcommand(if entry.name == "history" { with_fill(command) } else { command });
        }
        parent
    }

    fn augment_subcommands_for_update(parent: Command) -> Command {
        Self::augment_subcommands(parent)
    }

    fn has_subcommand(name: &str) -> bool {
        commands().iter().any(|entry| entry.name == name)
    }
}

impl FromArgMatches for Asked {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let (name, arguments) = matches.subcommand().ok_or_else(|| clap::Error::new(ErrorKind::MissingSubcommand))?;
        if name == "history"
            && let Some(&commits) = arguments.get_one("fill")
        {
            return Ok(Self::FillHistory(commits));
        }
        let entry = commands().into_iter().find(|entry| entry.name == name);
        let entry = entry.ok_or_else(|| clap::Error::new(ErrorKind::InvalidSubcommand))?;
        (entry.parse)(arguments).map(Self::Question)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
