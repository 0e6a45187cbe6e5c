from collections.abc import Callable, Sequence
from os import PathLike
from typing import TypeAlias, TypedDict

_Path: TypeAlias = str | PathLike[str]
_Input: TypeAlias = Matrix | _Path
_Output: TypeAlias = bool | View | _Path | Callable[[list[int], int], View]

version: str

class View:
    def __init__(
        self,
        address: int,
        type: int,
        shape: Sequence[int],
        strides: Sequence[int],
        read_only: bool,
        swapped: bool,
        gpu: int,
        stream: int | None = None,
        /,
    ) -> None: ...

class _Tensor(TypedDict):
    address: int
    kind: int
    bits: int
    lanes: int
    shape: list[int]
    strides: list[int]
    device: int
    gpu: int
    read_only: bool

def describe_tensor(capsule: object, /) -> _Tensor: ...

class Matrix:
    @staticmethod
    def open(name: _Path, settings: dict[str, str], /) -> Matrix: ...
    @staticmethod
    def from_view(view: View, name: str, /) -> Matrix: ...
    @staticmethod
    def from_callback(
        dtype: int,
        shape: Sequence[int],
        hermitian: bool,
        chunks: Sequence[int] | None,
        name: str,
        fill: Callable[[int, int, int, int, int, int], None],
        /,
    ) -> Matrix: ...
    @property
    def shape(self) -> list[int]: ...
    @property
    def dtype(self) -> int: ...
    @property
    def is_hermitian(self) -> bool: ...
    @property
    def report(self) -> str: ...
    @property
    def notes(self) -> list[str]: ...
    @property
    def warnings(self) -> list[str]: ...
    @property
    def input_warnings(self) -> list[str]: ...

def add(a: Matrix, b: Matrix, /) -> Matrix: ...
def subtract(a: Matrix, b: Matrix, /) -> Matrix: ...
def multiply(a: Matrix, b: Matrix, /) -> Matrix: ...
def divide(a: Matrix, b: Matrix, /) -> Matrix: ...
def transpose(a: Matrix, /) -> Matrix: ...
def conjugated(a: Matrix, /) -> Matrix: ...
def absolute(a: Matrix, /) -> Matrix: ...
def diag(a: Matrix, /) -> Matrix: ...
def as_column(a: Matrix, /) -> Matrix: ...
def column_of(a: Matrix, column: int, /) -> Matrix: ...
def filled(value: complex, rows: int, dtype: int, /) -> Matrix: ...
def slice(a: Matrix, rows: Sequence[int], columns: Sequence[int], /) -> Matrix: ...
def kernel(
    x: Matrix, y: Matrix | None, kind: int, length: float, lengths: Matrix | None, derivative: bool, /
) -> Matrix: ...

class Runtime:
    def __init__(self, settings: dict[str, str], /) -> None: ...
    def plan(self) -> Runtime: ...
    def run(
        self,
        command: str,
        inputs: list[_Input],
        settings: dict[str, str],
        further_inputs: dict[str, _Input],
        outputs: dict[str, _Output],
        overwrite: bool,
        on_main_thread: bool,
        progress: Callable[[float, str], object] | None,
    ) -> list[Matrix]: ...
