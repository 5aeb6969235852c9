"""File names that are not UTF-8 are as in `os.listdir`."""

import os

from support import World

NAME = os.fsdecode(b"it's\\ caf\xe9\xff")


class Names(World):
    def test_they_come_back_as_they_were_given(self):
        tools, path = self.open(), self.root / NAME / NAME
        tools.make_dir(NAME)
        tools.write_bytes(path, b"one")
        self.assertEqual((path.read_bytes(), tools.read_bytes(path)), (b"one", b"one"))
        self.assertEqual([tools.list_dir(NAME)[0].name, tools.stat(path).name], [NAME, NAME])
        found = [*tools.list_files(), tools.search("one", NAME).matches[0].path, tools.resolve(path)]
        self.assertEqual(found, [str(path)] * 3)
        tools.remove(path)
        self.assertFalse(path.exists())
        tools.rewind(paths=[path])
        self.assertTrue(path.exists())
