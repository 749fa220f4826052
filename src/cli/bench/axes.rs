//! `--target` and `--registers`, which take lists in `bench` alone.

use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::targets::Target;

/// The distinct values of each, in the order given. The workload declares the flags.
pub struct Axes {
    pub targets: Vec<Target>,
    pub budgets: Vec<u32>,
}

impl Axes {
    pub fn widen_target(target: Arg) -> Arg {
        let help = "The machine to compile for; with several, run each [default: the one that the listings are for, or else bifrost]";
        target.action(ArgAction::Append).value_delimiter(',').value_name("TARGET,...").help(help)
    }

    pub fn widen_registers(registers: Arg) -> Arg {
        let help = "Use at most this many registers (`rabench list` gives each target's range); with several, run each";
        registers.action(ArgAction::Append).value_delimiter(',').value_name("N,...").help(help)
    }
}

impl clap::FromArgMatches for Axes {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let targets = matches.get_many::<Target>("target").into_iter().flatten().cloned();
        let budgets = matches.get_many::<u32>("registers").into_iter().flatten().copied();
        Ok(Self { targets: distinct(targets, |it| it.name), budgets: distinct(budgets, |&it| it) })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|axes| *self = axes)
    }
}

impl clap::Args for Axes {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

pub fn distinct<T, K: PartialEq>(all: impl Iterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<T> {
    let mut kept = Vec::new();
    for item in all {
        if kept.iter().all(|other| key(other) != key(&item)) {
            kept.push(item);
        }
    }
    kept
}
