//! naga's types as the engine's layouts. naga has worked out every offset and stride.

use std::sync::Arc;

use naga::proc::{Alignment, IndexableLength, TypeResolution};
use naga::{Module, ScalarKind, TypeInner, VectorSize};
use ruda_test_engine::program::{Field, Layout, Parts, Scalar};

use crate::error::{Error, Result, unsupported};

/// How deep types may nest. WGSL promises only 15 levels.
const MAX_NESTING: usize = 255;

pub(crate) fn scalar(naga::Scalar { kind, width }: naga::Scalar) -> Scalar {
    match (kind, width) {
        (ScalarKind::Bool, _) => Scalar::Bool,
        (ScalarKind::Uint, 2) => Scalar::U16,
        (ScalarKind::Uint, 4) => Scalar::U32,
        (ScalarKind::Uint, _) => Scalar::U64,
        (ScalarKind::Sint, 2) => Scalar::I16,
        (ScalarKind::Sint, 4) => Scalar::I32,
        (ScalarKind::Sint | ScalarKind::AbstractInt, _) => Scalar::I64,
        (ScalarKind::Float, 2) => Scalar::F16,
        (ScalarKind::Float, 4) => Scalar::F32,
        (ScalarKind::Float | ScalarKind::AbstractFloat, _) => Scalar::F64,
    }
}

fn single(ty: Scalar, is_atomic: bool) -> Arc<Layout> {
    Arc::new(Layout { bytes: ty.size(), scalars: 1, parts: Parts::Scalar { ty, is_atomic } })
}

fn list(element: Arc<Layout>, len: Option<usize>, stride: usize, is_vector: bool) -> Arc<Layout> {
    let [bytes, scalars] =
        [stride, element.scalars].map(|each| each.saturating_mul(len.unwrap_or(1)));
    Arc::new(Layout { bytes, scalars, parts: Parts::List { element, len, stride, is_vector } })
}

fn vector(size: VectorSize, ty: naga::Scalar) -> Arc<Layout> {
    lanes(scalar(ty), size as usize)
}

/// A scalar, or a vector of them.
pub(crate) fn lanes(ty: Scalar, count: usize) -> Arc<Layout> {
    let one = single(ty, false);
    if count == 1 { one } else { list(one, Some(count), ty.size(), true) }
}

/// The layout of each type of a module. Pointers, textures and the like have none.
#[derive(Debug)]
pub(crate) struct Layouts(Vec<Option<Arc<Layout>>>);

impl Layouts {
    pub fn new(module: &Module) -> Result<Self> {
        // naga lists a type after the types of its parts, so one pass is enough.
        let (mut all, mut depths) = (Self(Vec::new()), Vec::<usize>::new());
        for (_, ty) in module.types.iter() {
            let parts = match &ty.inner {
                TypeInner::Array { base, .. } => vec![*base],
                TypeInner::Struct { members, .. } => {
                    members.iter().map(|member| member.ty).collect()
                }
                _ => Vec::new(),
            };
            depths.push(1 + parts.iter().map(|part| depths[part.index()]).max().unwrap_or(0));
            if depths.last() > Some(&MAX_NESTING) {
                return Err(Error::Invalid(format!("its types nest more than {MAX_NESTING} deep")));
            }
            all.0.push(all.composed(module, &ty.inner));
        }
        Ok(all)
    }

    fn composed(&self, module: &Module, ty: &TypeInner) -> Option<Arc<Layout>> {
        Some(match *ty {
            TypeInner::Scalar(ty) => single(scalar(ty), false),
            TypeInner::Atomic(ty) => single(scalar(ty), true),
            TypeInner::Vector { size, scalar } => vector(size, scalar),
            TypeInner::Matrix { columns, rows, scalar } => {
                let stride = Alignment::from(rows) * u32::from(scalar.width);
                list(vector(rows, scalar), Some(columns as usize), stride as usize, false)
            }
            TypeInner::Array { base, size, stride } => {
                let len = match size.resolve(module.to_ctx()).ok()? {
                    IndexableLength::Known(len) => Some(len as usize),
                    IndexableLength::Dynamic => None,
                };
                list(self.0[base.index()].clone()?, len, stride as usize, false)
            }
            TypeInner::Struct { ref members, span } => {
                let (mut fields, mut scalars) = (Vec::new(), 0usize);
                for member in members {
                    let (name, layout) = (member.name.clone()?, self.0[member.ty.index()].clone()?);
                    let first = scalars;
                    scalars = scalars.saturating_add(layout.scalars);
                    fields.push(Field { name, offset: member.offset as usize, first, layout });
                }
                Arc::new(Layout { bytes: span as usize, scalars, parts: Parts::Fields(fields) })
            }
            _ => return None,
        })
    }

    pub fn resolved(&self, module: &Module, ty: &TypeResolution) -> Result<Arc<Layout>> {
        let layout = match ty {
            TypeResolution::Handle(ty) => self.0[ty.index()].clone(),
            TypeResolution::Value(inner) => self.composed(module, inner),
        };
        layout.map_or_else(
            || unsupported(format!("the type `{:?}`", ty.inner_with(&module.types))),
            Ok,
        )
    }
}

/// One scalar of a composite value.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Leaf {
    pub ty: Scalar,
    /// The scalar's offset in the whole value, in bytes.
    pub offset: usize,
}

/// The scalars of a layout in order. With `once`, a layout that repeats is visited only once, which is enough to find its
/// types.
pub(crate) fn leaves(layout: &Layout, once: bool) -> Vec<Leaf> {
    let (mut open, mut all) = (vec![(layout, 0)], Vec::new());
    let mut seen = std::collections::HashSet::new();
    while let Some((layout, offset)) = open.pop() {
        match &layout.parts {
            // Skip a layout that was seen before, since nested structs can repeat one type exponentially often.
            _ if once && !seen.insert(std::ptr::from_ref(layout)) => {}
            &Parts::Scalar { ty, .. } => all.push(Leaf { ty, offset }),
            Parts::List { element, len, stride, .. } => {
                let len = len.filter(|_| !once).unwrap_or(1);
                open.extend((0..len).rev().map(|at| (&**element, offset + at * stride)));
            }
            Parts::Texels { texel, .. } => open.push((texel, offset)),
            Parts::Fields(fields) => open
                .extend(fields.iter().rev().map(|field| (&*field.layout, offset + field.offset))),
        }
    }
    all
}
