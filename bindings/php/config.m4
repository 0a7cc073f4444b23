dnl For phpize and PIE, against an installed libshmbloom that pkg-config can find.
PHP_ARG_ENABLE([shmbloom],
  [whether to enable shmbloom],
  [AS_HELP_STRING([--enable-shmbloom], [Enable Bloom filters in shared memory])],
  [yes])

if test "$PHP_SHMBLOOM" != "no"; then
  PKG_CHECK_MODULES([LIBSHMBLOOM], [shmbloom])
  PHP_EVAL_INCLINE([$LIBSHMBLOOM_CFLAGS])
  PHP_EVAL_LIBLINE([$LIBSHMBLOOM_LIBS -lm], [SHMBLOOM_SHARED_LIBADD])
  PHP_SUBST([SHMBLOOM_SHARED_LIBADD])
  AC_DEFINE_UNQUOTED([SHMBLOOM_VERSION], ["`$PKG_CONFIG --modversion shmbloom`"],
    [The release of the library that the extension is built for.])

  shmbloom_sources=`cd "PHP_EXT_SRCDIR([shmbloom])" && echo src/*.c`
  PHP_NEW_EXTENSION([shmbloom], [$shmbloom_sources], [yes], [],
    [-DZEND_ENABLE_STATIC_TSRMLS_CACHE=1 -fvisibility=hidden -fno-strict-aliasing -fno-plt])
  PHP_ADD_BUILD_DIR([$ext_builddir/src])
fi
