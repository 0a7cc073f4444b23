# shmbloom_fault.h is for the library and the tool alone.
install_headers('shmbloom.h', 'shmbloom_collation.h', 'shmbloom_follower.h', 'shmbloom_import.h',
  'shmbloom_replica.h', 'shmbloom_tables.h')
