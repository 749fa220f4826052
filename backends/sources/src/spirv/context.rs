//! The program so far, and what each id has become in it.

use std::collections::BTreeMap;

use rspirv::spirv::{StorageClass, Word};
use smallvec::SmallVec;

use super::module::{Declared, EntryPoint, Module, Variable};
use crate::builder::{Builder, Scalar, Scalars};
use crate::source::Request;
use crate::{Error, Reflection, Result, ensure};

/// What an id has become.
#[derive(Clone, Debug)]
pub(super) enum Lowered {
    /// A value, with as many scalars as its type has.
    Scalars(Scalars),
    /// A large value, and where in memory that nothing writes it was loaded from.
    Copy(Scalars, Pointer),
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
    pub base: Base,
    /// A 32-bit index for each level of the variable's type that is entered. One into a struct is
    /// a constant and names a member; one into an array can be out of bounds.
    pub path: SmallVec<[Scalar; 4]>,
    /// The type at the end of the path.
    pub ty: Word,
}

/// Where the variable of a [`Pointer`] is. Except for the first, no module declares that variable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Base {
    Declared,
    /// Among the constant tables. The variable has the id of its constant.
    Table,
    /// At this global address.
    Address([Scalar; 2]),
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
        Self { variable, base: Base::Declared, path: SmallVec::new(), ty: variable.ty }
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
    /// The variables that only ever hold a copy, each with the original that is read in its place.
    pub originals: BTreeMap<Word, Pointer>,
    pub reflection: Option<Reflection>,
}

impl<'m> Context<'m> {
    pub fn new(module: &'m Module, entry: &'m EntryPoint, request: Request) -> Result<Self> {
        let builder = Builder::new(entry.stage()?, request.isa);
        let (lowered, reflection) =
            (vec![None; module.bound()], request.reflects.then(Reflection::default));
        Ok(Self { module, entry, builder, lowered, originals: BTreeMap::new(), reflection })
    }

    /// Records what the result `id` has become.
    pub fn define(&mut self, id: Word, lowered: Lowered) -> Result<()> {
        if let Lowered::Scalars(scalars) | Lowered::Copy(scalars, _) = &lowered {
            let (found, wanted) =
                (scalars.len(), self.module.ty(self.module.type_of(id)?)?.scalars);
            ensure!(found == wanted, "it gives {found} scalars, but its type has {wanted}");
        }
        self.lowered[id as usize] = Some(Box::new(lowered));
        Ok(())
    }

    pub fn get(&self, id: Word) -> Result<Lowered> {
        if let Some(original) = self.originals.get(&id) {
            return Ok(Lowered::Pointer(original.clone()));
        }
        match (self.module.declared(id), self.lowered.get(id as usize)) {
            (Declared::Constant(scalars), _) => Ok(Lowered::Scalars(Scalars::from_slice(scalars))),
            (Declared::Variable(_), _) => {
                Ok(Lowered::Pointer(Pointer::to(*self.module.variable(id)?)))
            }
            (_, Some(Some(lowered))) => Ok(Lowered::clone(lowered)),
            _ => Err(self.module.mismatch(id, "is used before it is defined")),
        }
    }

    pub fn scalars(&self, id: Word) -> Result<Scalars> {
        match self.get(id)? {
            Lowered::Scalars(scalars) | Lowered::Copy(scalars, _) => Ok(scalars),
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
            Lowered::Scalars(address) if address.len() == 2 => {
                let (class, ty) = self.module.pointer_type(self.module.type_of(id)?)?;
                let whole = Pointer::to(Variable { id, class, ty, initializer: None });
                Ok(Pointer { base: Base::Address([address[0], address[1]]), ..whole })
            }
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
