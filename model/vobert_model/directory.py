"""The model directory: JSON and safetensors, so that opening one runs no code.

`model.json` names every other file, each of which is named after its content. It is replaced last and in
one step, so a reader finds the old model or the new one, and never a mixture.
"""

import hashlib
import io
import os
import re
import shutil
import zipfile
from collections.abc import Collection, Mapping
from functools import cached_property
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from vobert_model.errors import VobertError
from vobert_model.settings import WindowSettings, read_section
from vobert_model.templates import Catalog

FORMAT = 1
_MANIFEST = "model.json"
_OURS = r"(?:parts|arrays|encoder)-[0-9a-f]{16}(?:\.json|\.safetensors)?"

T = TypeVar("T")
_Name = Annotated[str, msgspec.Meta(pattern=rf"^{_OURS}\Z")]


class _Version(msgspec.Struct):
    vobert_model_format: int


class _Manifest(_Version):
    id: str
    settings: dict[str, dict[str, Any]]
    parts: _Name
    arrays: _Name
    encoder: _Name

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self))


class Model:
    """An opened model. It imports no torch, and decodes each part only for those who ask.

    Given `files`, it reads nothing from disk, and `folder` only says where they came from.
    """

    def __init__(self, folder: Path, files: Mapping[str, bytes] | None = None) -> None:
        self.folder, self._held = folder, files
        if files is None and not (folder / _MANIFEST).is_file():
            raise VobertError(f"no model in {folder}; make one with 'vobert train LOGS --out {folder}'")
        self._manifest = manifest = _decode_manifest(folder, self._read(_MANIFEST))
        self.id, self.settings = manifest.id, manifest.settings
        self.window = read_section(WindowSettings, self.settings.get("window", {}), "window")
        self._text, self._arrays = (
            self._checked(name, [name])[name] for name in (manifest.parts, manifest.arrays)
        )
        try:
            self._parts = msgspec.json.decode(self._text, type=dict[str, msgspec.Raw])
        except msgspec.DecodeError as error:
            raise _damaged(folder, error) from None

    def files(self) -> dict[str, bytes]:
        """The contents of a folder that opens as this model, all checked against their names."""
        manifest = self._manifest
        inside = self._held or [
            f"{path.parent.name}/{path.name}" for path in self.folder.glob("encoder-*/[!.]*")
        ]
        encoder = self._checked(
            manifest.encoder, [name for name in inside if name.startswith(f"{manifest.encoder}/")]
        )
        return encoder | {
            manifest.parts: self._text,
            manifest.arrays: self._arrays,
            _MANIFEST: manifest.encode(),
        }

    def held(self) -> "Model":
        """The same model in memory, where nothing that happens to its folder can touch it."""
        return Model(self.folder, self.files())

    @property
    def encoder(self) -> Traversable:
        """The text encoder's folder. For a model in memory, an archive in memory stands for it."""
        if self._held is None:
            return self.folder / self._manifest.encoder
        archive = zipfile.ZipFile(io.BytesIO(), "w")
        archive.filename = str(self.folder)
        for name, data in self._held.items():
            if name.startswith(self._manifest.encoder):
                archive.writestr(name, data)
        return zipfile.Path(archive) / self._manifest.encoder

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog.load(self.part("catalog", dict[str, Any]))

    def examples(self) -> list[list[str]]:
        """Some of the training windows, each as its templates."""
        templates, windows = self.part("examples", tuple[list[str], list[list[int]]])
        return [[templates[number] for number in window] for window in windows]

    def has(self, name: str) -> bool:
        return name in self._parts

    def part(self, name: str, kind: type[T]) -> T:
        try:
            arrays = None

            def array(_: type, key: str) -> Any:
                nonlocal arrays
                arrays = arrays or load(self._arrays)
                return arrays[key]

            return msgspec.json.decode(self._parts[name], type=kind, dec_hook=array)
        except KeyError as error:
            raise _damaged(self.folder, f"it has no part {error}") from None
        except (msgspec.DecodeError, SafetensorError) as error:
            raise _damaged(self.folder, error) from None

    def _read(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes() if self._held is None else self._held[name]
        except (KeyError, FileNotFoundError):
            raise _damaged(self.folder, f"{name} is missing") from None

    def _checked(self, named: str, names: Collection[str]) -> dict[str, bytes]:
        """The files whose contents gave `named` its name."""
        files = {name: self._read(name) for name in names}
        if _digest_of(files) not in named:
            raise _damaged(self.folder, f"{named} has changed")
        return files


def check_writable(folder: Path) -> None:
    """Refuse, before any training, a place that `write_model` could not or should not write to."""
    if (folder / _MANIFEST).exists():
        _decode_manifest(folder, (folder / _MANIFEST).read_bytes())
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise VobertError(f"cannot write a model in {nearest}; choose another --out")


def pack_model(settings: dict[str, Any], parts: Mapping[str, object], encoder: Mapping[str, bytes]) -> Model:
    """A model in memory, of parts that are plain data, dataclasses and arrays."""
    arrays: dict[str, Any] = {}

    def set_aside(array: Any) -> str:
        arrays[key := str(len(arrays))] = np.ascontiguousarray(array)
        return key

    text = msgspec.json.encode(parts, enc_hook=set_aside)
    tensors = save(arrays)
    manifest = _Manifest(
        FORMAT,
        _digest(text, tensors, msgspec.json.encode(settings)),
        settings,
        f"parts-{_digest(text)}.json",
        f"arrays-{_digest(tensors)}.safetensors",
        f"encoder-{_digest_of(encoder)}",
    )
    files = {f"{manifest.encoder}/{name}": data for name, data in encoder.items()}
    files |= {manifest.parts: text, manifest.arrays: tensors, _MANIFEST: manifest.encode()}
    return Model(Path("memory"), files)


def write_model(folder: Path, model: Model) -> None:
    """Replace the model in `folder`, and leave alone whatever else is there."""
    files = model.files()
    for name, data in files.items():
        write_atomically(folder / name, data)
    current = {name.partition("/")[0] for name in files}
    for path in folder.iterdir():
        if re.fullmatch(_OURS, path.name) and path.name not in current:
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with unfinished.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _decode_manifest(folder: Path, text: bytes) -> _Manifest:
    try:
        if msgspec.json.decode(text, type=_Version).vobert_model_format != FORMAT:
            raise VobertError(f"the model in {folder} was made by a later vobert; upgrade this one")
        return msgspec.json.decode(text, type=_Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise VobertError(
            f"{folder / _MANIFEST} is damaged or not vobert's; train into another folder"
        ) from None


def _damaged(folder: Path, error: object) -> VobertError:
    return VobertError(f"the model in {folder} is damaged ({error}); copy it again, or train anew")


def _digest_of(files: Mapping[str, bytes]) -> str:
    return _digest(*(files[name] for name in sorted(files, key=lambda name: (Path(name).suffix, name))))


def _digest(*contents: bytes) -> str:
    digest = hashlib.sha256()
    for content in contents:
        digest.update(content)
    return digest.hexdigest()[:16]
