"""The report on recordings and the models that drive them: `study` measures, `pages` shows it."""
