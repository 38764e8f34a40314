"""Publishers' sites and folders of new files, gathered into a corpus that stays current."""
