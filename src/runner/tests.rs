//! The runner, with allocators that misbehave.

use rabench_allocators::{Allocation, Allocator, Entry, Error, Problem, Reg, Registry};
use rabench_backend::{Found, Recipe, Settings};

use super::*;
use crate::results::{Metric, Unit};
use crate::targets::BIFROST;

type Fault = fn(&Problem) -> Result<Allocation, Error>;

/// Leaves small problems to `lcra`, and does something else with the rest.
struct Rogue {
    lcra: Box<dyn Allocator>,
    on_large: Fault,
    is_half_way: bool,
}

impl Allocator for Rogue {
    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        assert!(!std::mem::replace(&mut self.is_half_way, true), "reused after a panic");
        let is_large = problem.inst_count() > 200;
        let answer = if is_large { (self.on_large)(problem) } else { self.lcra.allocate(problem) };
        self.is_half_way = false;
        answer
    }
}

fn pipeline() -> Pipeline {
    BIFROST.pipeline(Some(24), Settings::default()).unwrap()
}

fn run(registry: &Registry, specs: &[&str], inputs: &[Input], jobs: usize) -> Vec<ResultSet> {
    let pipeline = &pipeline();
    let allocators: Vec<_> =
        specs.iter().map(|spec| registry.resolve(spec).unwrap().into()).collect();
    let plan = Plan { pipeline, allocators: &allocators, provenance: Provenance::default(), jobs };
    plan.run(inputs).unwrap().results
}

fn inputs(sizes: &[usize]) -> Vec<Input> {
    let input = |(seed, &instructions)| {
        let (_, program) = pipeline()
            .generate(&Recipe {
                seed,
                instructions,
                pressure: 20 + 8 * seed as usize,
                ..Recipe::default()
            })
            .unwrap();
        Input {
            name: format!("{seed}"),
            options: Default::default(),
            source: input::Source::Generated(Found::new("", Ok(program))),
        }
    };
    (0..).zip(sizes).map(input).collect()
}

#[test]
fn a_shader_that_fails_has_its_cause_and_stops_no_other() {
    let faults: [(Fault, &str); 3] = [
        (|_| panic!("lost count"), "tests.rs:"),
        (|_| Err(Error::Unsupported("loops".into())), "unsupported: loops"),
        (|p| Ok(Allocation::new(0, vec![Reg(0); p.operand_count()], vec![])), "wrong allocation"),
    ];
    for (on_large, cause) in faults {
        let registry = Registry::builtin().with(Entry::new("rogue", "", move |_| {
            let lcra = Registry::builtin().resolve("lcra")?.instantiate()?;
            Ok(Rogue { lcra, on_large, is_half_way: false })
        }));
        let results = run(&registry, &["rogue", "lcra"], &inputs(&[40, 600, 40]), 1);
        let failures: Vec<_> = results[0].failures().collect();
        assert_eq!((results[0].entries().len(), failures.len()), (3, 1), "{failures:?}");
        assert_eq!(&*failures[0].0.shader, "1");
        assert!(failures[0].1.contains(cause), "{}", failures[0].1);
        assert_eq!(results[1].failures().count(), 0);
    }
}

#[test]
fn only_the_times_depend_on_the_number_of_jobs() {
    let registry = Registry::builtin();
    let specs: Vec<_> = registry.defaults().map(Entry::name).collect();
    let inputs = inputs(&[900, 30, 300, 30, 60, 500, 30, 100]);
    let [serial, parallel] = [1, 4].map(|jobs| run(&registry, &specs, &inputs, jobs));
    for (serial, parallel) in serial.iter().zip(&parallel) {
        assert_eq!(serial.entries(), parallel.entries());
        assert!(serial.column(&Metric::Fills).unwrap().get(5) > Some(0.0));
        for row in 0..inputs.len() {
            let untimed = |(metric, _): &(&Metric, f64)| metric.unit() != Unit::Nanoseconds;
            assert!(serial.values(row).filter(untimed).eq(parallel.values(row).filter(untimed)));
        }
    }
}

#[test]
fn the_bundle_is_the_corpus_folder_and_then_the_generated_programs() {
    let on_disk = find(
        &[concat!(env!("CARGO_MANIFEST_DIR"), "/corpus").into()],
        &|path| in_folder(path, &[BIFROST.files], rabench_backend::SourceOptions::NONE),
        None,
    )
    .unwrap()
    .inputs;
    let bundled = Input::bundled(BIFROST.files, &pipeline(), 0);
    let (sources, generated) = bundled.split_at(on_disk.len());
    assert!(sources.iter().map(|input| &input.name).eq(on_disk.iter().map(|input| &input.name)));
    assert!(sources.len() >= 40 && generated.len() == 24);
    assert!(generated.iter().all(|input| input.name.starts_with("generated/")));
    assert_eq!(
        sources[0].read(&pipeline()).unwrap().hash,
        on_disk[0].read(&pipeline()).unwrap().hash
    );
}
