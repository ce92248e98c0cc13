//! The stack of blocks that all three networks share.

use super::attention::attend;
use super::kernels::curves::Gelu;
use super::linear::{Finish, Linear};
use super::matrix::Matrix;
use super::norm::LayerNorm;

pub struct Encoder {
    pub blocks: Vec<Block>,
    pub norm: LayerNorm,
}

pub struct Block {
    pub before_attention: LayerNorm,
    pub queries_keys_values: Linear,
    pub after_attention: Linear,
    pub perceptron: Perceptron,
}

pub struct Perceptron {
    pub norm: LayerNorm,
    pub widen: Linear,
    pub gelu: Gelu,
    pub narrow: Linear,
}

/// The matrices between layers, which every block writes over.
struct Workspace {
    normal: Matrix,
    joined: Matrix,
    attended: Matrix,
    hidden: Matrix,
}

impl Encoder {
    pub fn encode(&self, mut tokens: Matrix) -> Matrix {
        let mut workspace = Workspace::new(&self.blocks[0], &tokens);
        for block in &self.blocks {
            block.apply(&mut tokens, &mut workspace);
        }
        self.norm.apply(&tokens, &mut workspace.normal);
        workspace.normal
    }

    /// One row of what `encode` gives, which spares most of the last block.
    pub fn encode_one(&self, mut tokens: Matrix, row: usize) -> Matrix {
        let (last, others) = self.blocks.split_last().expect("an encoder has blocks");
        let mut workspace = Workspace::new(last, &tokens);
        for block in others {
            block.apply(&mut tokens, &mut workspace);
        }
        last.attend(&tokens, &mut workspace);
        let mut token = tokens.only(row);
        last.after_attention.apply(&workspace.attended.only(row), &mut token, Finish::Add);
        self.norm.of(&last.perceptron.added_to(token))
    }
}

impl Block {
    fn apply(&self, tokens: &mut Matrix, workspace: &mut Workspace) {
        self.attend(tokens, workspace);
        self.after_attention.apply(&workspace.attended, tokens, Finish::Add);
        self.perceptron.add_to(tokens, &mut workspace.normal, &mut workspace.hidden);
    }

    fn attend(&self, tokens: &Matrix, workspace: &mut Workspace) {
        let Workspace { normal, joined, attended, .. } = workspace;
        self.before_attention.apply(tokens, normal);
        self.queries_keys_values.apply(normal, joined, Finish::Write);
        attend(joined, joined, attended);
    }
}

impl Perceptron {
    pub fn added_to(&self, mut tokens: Matrix) -> Matrix {
        let mut normal = Matrix::zeros(tokens.rows(), tokens.width());
        let mut hidden = Matrix::zeros(tokens.rows(), self.widen.outputs());
        self.add_to(&mut tokens, &mut normal, &mut hidden);
        tokens
    }

    fn add_to(&self, tokens: &mut Matrix, normal: &mut Matrix, hidden: &mut Matrix) {
        self.norm.apply(tokens, normal);
        self.widen.apply(normal, hidden, Finish::Activate(self.gelu));
        self.narrow.apply(hidden, tokens, Finish::Add);
    }
}

impl Workspace {
    fn new(block: &Block, tokens: &Matrix) -> Self {
        let zeros = |width| Matrix::zeros(tokens.rows(), width);
        Self {
            normal: zeros(tokens.width()),
            joined: zeros(block.queries_keys_values.outputs()),
            attended: zeros(tokens.width()),
            hidden: zeros(block.perceptron.widen.outputs()),
        }
    }
}
