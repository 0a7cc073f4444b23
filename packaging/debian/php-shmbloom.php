mod debian/shmbloom.ini
