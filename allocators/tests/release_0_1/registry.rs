//! Allocators by name, and their options.

use std::rc::Rc;
use std::thread;

use rabench_allocators::{
    Allocation, Allocator, Entry, Error, Factory, OptionInfo, Options, Problem, Registry,
    SpecError, check,
};

use crate::samples::{counter, tier};

/// Fails with its settings. An instance stays on its thread, so it can hold an `Rc`.
struct Echo(Rc<str>);

impl Allocator for Echo {
    fn allocate(&mut self, _: &Problem) -> Result<Allocation, Error> {
        Err(Error::Failed(self.0.to_string()))
    }
}

fn echo(options: &Options) -> Result<Echo, SpecError> {
    let (loud, times) = (options.switch("loud")?, options.value::<u8>("times")?);
    let mark = options.choice::<char>("mood", &[("calm", '.'), ("curious", '?')])?;
    if times == 0 {
        return Err(options.reject("times", format_args!("at least {}", 1)));
    }
    let text: String = options.value("text")?;
    Ok(Echo(format!("{text}{mark} {times} {loud}").into()))
}

fn registry() -> Registry {
    let entry = Entry::new::<Echo>("echo", "Repeats its settings", echo)
        .option("loud", "off", "Whether to shout")
        .option("times", "1", "How often")
        .option("mood", "calm", "How to end")
        .trailing("text")
        .only_on_request();
    Registry::default().with(entry)
}

#[test]
fn released_allocators_are_found_by_name_and_solve_a_problem() {
    let (registry, problem) = (Registry::builtin(), counter(&[tier(0..4, true)]));
    for spec in [
        "lcra-classic",
        "lcra",
        "lcra:coalesce=off,straight=off,prespill=off,victims=off,spread=off",
        "linear-scan",
        "briggs",
        "ssa",
        "regalloc2",
        "exact",
        "exact:effort=5000",
    ] {
        let mut allocator: Box<dyn Allocator> =
            registry.resolve(spec).unwrap().instantiate().unwrap();
        assert_eq!(check(&problem, &allocator.allocate(&problem).unwrap()), Ok(()), "{spec}");
    }
    let is_default = |name| registry.defaults().any(|entry| entry.name() == name);
    assert!(is_default("lcra") && !is_default("exact"));
}

#[test]
fn an_entry_describes_itself() {
    let registry = registry();
    let [entry] = registry.entries() else { panic!("{registry:?}") };
    assert_eq!((entry.name(), entry.summary()), ("echo", "Repeats its settings"));
    assert!(!entry.is_default() && registry.defaults().next().is_none());
    let OptionInfo { name, default, summary, .. } = entry.options()[1];
    let fields: [&'static str; 3] = [name, default, summary];
    assert_eq!(fields, ["times", "1", "How often"]);
}

#[test]
fn a_factory_carries_its_options_to_another_thread() {
    let spec = "echo:loud=on,mood=curious,well, then";
    assert_eq!(registry().split_specs(&format!("a:b=1,c=2,{spec}")), ["a:b=1,c=2", spec]);
    let factory: Factory = registry().resolve(spec).unwrap();
    assert_eq!(factory.spec(), spec);
    let work = move || factory.instantiate().unwrap().allocate(&Problem::default());
    let answer = thread::spawn(work).join().unwrap();
    assert_eq!(answer, Err(Error::Failed("well, then? 1 true".into())));
}

#[test]
fn a_bad_spec_is_told_apart() {
    let error = |spec| registry().resolve(spec).unwrap_err();
    assert_eq!(error("echo:loud="), SpecError::MissingValue("loud"));
    assert_eq!(error("echo:loud=on,loud=on"), SpecError::RepeatedOption("loud"));
    assert!(error("ecko").to_string().contains("ecko"));

    let SpecError::UnknownAllocator { name, valid, .. } = error("ecko") else { panic!() };
    let fields: (String, Vec<&'static str>) = (name, valid);
    assert_eq!(fields, ("ecko".into(), vec!["echo"]));

    let SpecError::BadValue { name, value, cause, .. } = error("echo:times=0") else { panic!() };
    let fields: [String; 3] = [name, value, cause];
    assert_eq!(fields, ["times", "0", "at least 1"]);

    let unknown = Registry::builtin().resolve("lcra:fast=on").unwrap_err();
    let SpecError::UnknownOption { name, valid, .. } = unknown else { panic!("{unknown}") };
    let (name, valid): (String, Vec<&'static str>) = (name, valid);
    assert!(name == "fast" && valid.contains(&"coalesce"), "{name}: {valid:?}");
}
