//! The program so far, and what each id has become in it.

use rabench_mali_ir::ir::Isa;
use rspirv::spirv::{StorageClass, Word};
use smallvec::SmallVec;

use super::module::{Declared, EntryPoint, Module, Variable};
use crate::builder::{Builder, Scalar, Scalars};
use crate::{Error, Result, ensure};

/// What an id has become.
#[derive(Clone, Debug)]
pub(super) enum Lowered {
    /// A value, with as many scalars as its type has.
    Scalars(Scalars),
    Pointer(Pointer),
    Handle(Handle),
    /// What `OpImageTexelPointer` gives.
    Texel {
        image: Pointer,
        coordinates: Scalars,
        sample: Scalar,
    },
}

/// A variable, or a part of one.
#[derive(Clone, Debug)]
pub(super) struct Pointer {
    pub variable: Variable,
    /// A 32-bit index for each level of the variable's type that is entered. One into a struct is
    /// a constant and names a member; one into an array can be out of bounds.
    pub path: SmallVec<[Scalar; 4]>,
    /// The type at the end of the path.
    pub ty: Word,
}

/// An image, a sampler or both, each by the pointer from which it was loaded. A combined image and
/// sampler has the same pointer twice.
#[derive(Clone, Debug)]
pub(super) struct Handle {
    pub image: Option<Pointer>,
    pub sampler: Option<Pointer>,
}

impl Pointer {
    /// The whole of `variable`.
    pub fn to(variable: Variable) -> Self {
        Self { variable, path: SmallVec::new(), ty: variable.ty }
    }

    pub fn class(&self) -> StorageClass {
        self.variable.class
    }
}

/// What the lowering of any instruction needs.
pub(super) struct Context<'m> {
    pub module: &'m Module,
    pub entry: &'m EntryPoint,
    pub builder: Builder,
    /// No function is active twice, so each call can overwrite what the last one left.
    lowered: Vec<Option<Box<Lowered>>>,
}

impl<'m> Context<'m> {
    pub fn new(module: &'m Module, entry: &'m EntryPoint, isa: Isa) -> Result<Self> {
        let builder = Builder::new(entry.stage()?, isa);
        Ok(Self { module, entry, builder, lowered: vec![None; module.bound()] })
    }

    /// Records what the result `id` has become.
    pub fn define(&mut self, id: Word, lowered: Lowered) -> Result<()> {
        if let Lowered::Scalars(scalars) = &lowered {
            let (found, wanted) =
                (scalars.len(), self.module.ty(self.module.type_of(id)?)?.scalars);
            ensure!(found == wanted, "it gives {found} scalars, but its type has {wanted}");
        }
        self.lowered[id as usize] = Some(Box::new(lowered));
        Ok(())
    }

    pub fn get(&self, id: Word) -> Result<Lowered> {
        match (self.module.declared(id), self.lowered.get(id as usize)) {
            (Declared::Constant(scalars), _) => Ok(Lowered::Scalars(Scalars::from_slice(scalars))),
            (Declared::Variable(_), _) => {
                Ok(Lowered::Pointer(Pointer::to(*self.module.variable(id)?)))
            }
            (_, Some(Some(lowered))) => Ok(Lowered::clone(lowered)),
            _ => Err(Error::failed(format!("%{id} is used before it is defined"))),
        }
    }

    pub fn scalars(&self, id: Word) -> Result<Scalars> {
        match self.get(id)? {
            Lowered::Scalars(scalars) => Ok(scalars),
            _ => Err(Error::failed(format!("%{id} is not made of numbers"))),
        }
    }

    pub fn scalar(&self, id: Word) -> Result<Scalar> {
        match self.scalars(id)?[..] {
            [scalar] => Ok(scalar),
            _ => Err(Error::failed(format!("%{id} is not a scalar"))),
        }
    }

    pub fn pointer(&self, id: Word) -> Result<Pointer> {
        match self.get(id)? {
            Lowered::Pointer(pointer) => Ok(pointer),
            _ => Err(Error::failed(format!("%{id} is not a pointer"))),
        }
    }

    pub fn handle(&self, id: Word) -> Result<Handle> {
        match self.get(id)? {
            Lowered::Handle(handle) => Ok(handle),
            _ => Err(Error::failed(format!("%{id} is not an image or a sampler"))),
        }
    }
}
