library_sources += files('plan.c', 'recipe.c')
