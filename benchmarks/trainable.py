"""The text encoder in a form that can be trained, which the product's own is not."""

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import nn
from torch.nn import functional
from transformers import BertConfig, BertModel, logging

from vobert_model.kinds.kind import words

MAX_TOKENS = 48
HALVED = torch.ops.mkldnn._is_mkldnn_bf16_supported()  # twice as fast, where the processor can

logging.set_verbosity_error()
logging.disable_progress_bar()


class Trainable(nn.Module):
    def __init__(self, folder, pretrained=True):
        super().__init__()
        torch.manual_seed(0)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MAX_TOKENS)
        self.bert = (
            BertModel.from_pretrained(folder, add_pooling_layer=False, dtype=torch.float32)
            if pretrained
            else BertModel(BertConfig.from_pretrained(folder), add_pooling_layer=False)
        ).eval()
        self.bert.embeddings.word_embeddings.requires_grad_(False)  # half of the weights, and seldom met

    def tokens(self, templates):
        return [torch.tensor(self.tokenizer.encode(" ".join(words(each))).ids) for each in templates]

    def states(self, tokens):
        """For padded rows of tokens: each one's last state, and each row's embedding."""
        real = tokens > 0
        with torch.autocast("cpu", torch.bfloat16, HALVED):
            states = self.bert(tokens, real).last_hidden_state.float()
        return states, functional.normalize((states * real[..., None]).sum(1))

    def forward(self, templates):
        tokens = self.tokens(templates)
        order = torch.tensor([len(each) for each in tokens]).argsort()
        batches = (padded([tokens[row] for row in rows]) for rows in order.split(16))
        return torch.cat([self.states(batch)[1] for batch in batches])[order.argsort()]

    @torch.no_grad()
    def embed(self, templates):
        return self(templates).numpy() if templates else np.zeros((0, self.bert.config.hidden_size), "f")


def padded(rows):
    return nn.utils.rnn.pad_sequence(rows, batch_first=True)
