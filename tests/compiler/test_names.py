import pytest
from smemlab.compiler import demangle, same_name, user_name
from smemlab.compiler.names import declaring_function


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("plain_c_name", "plain_c_name"),
        ("_Z7reversePii", "reverse"),
        ("_ZN2ns6reduceIfLi256EEEvPT_", "ns::reduce<float, 256>"),
        ("_Z1kIjEvPT_", "k<unsigned int>"),
        ("_Z5applyPFffE", "apply"),
        ("_ZL6hiddenv", "hidden"),
        ("_ZN33_GLOBAL__N__5019e143_7_main_cu_pp4anonEPi", "anon"),
        ("_ZN34_INTERNAL_0d1bd39c_4_m_cu_0000000136_GLOBAL__N__0d1bd39c_4_m_cu_000000011vE", "v"),
        ("_ZZ9transposePfE4tile", "tile"),
        ("_ZZ9transposePfE4tile_0", "tile"),
        ("_ZN6config5tableE", "config::table"),
        ("_ZNK6MatrixclEii", "Matrix::operator()"),
        ("_Zlt1AS_", "operator<"),
        ("_ZN2ns4pickIiEEPFT_S1_Ei", "ns::pick<int>"),
        ("_Z3rowIfERA4_T_i", "row<float>"),
        ("_Znot a symbol", "_Znot a symbol"),
    ],
)
def test_symbols_become_the_names_that_users_write(symbol, name):
    assert user_name(symbol) == name


def test_the_full_signature_is_there_too():
    assert demangle("_Z7reversePii") == "reverse(int*, int)"


def test_a_static_variable_knows_its_function():
    assert declaring_function("_ZZN2ns6reduceIfLi4EEEvPT_E4sums") == "ns::reduce<float, 4>"
    assert declaring_function("_ZN6config5tableE") is None


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("reduce<float,256>", "reduce<float, 256u>", True),
        ("::k< A<int>>", "k<A<int> >", True),
        ("k<3>", "k<(short)3>", True),
        ("k<unsigned int>", "k<unsignedint>", False),
        ("k<25>", "k<256>", False),
    ],
)
def test_spellings_are_compared_by_their_tokens(first, second, same):
    assert same_name(first, second) is same
