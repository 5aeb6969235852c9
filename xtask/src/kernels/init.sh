#!/busybox sh
# The first process of the guest. It makes the machine's files its root, and runs the tests there.
# shellcheck shell=sh
/busybox mkdir -p /bin /proc /machine
/busybox --install -s /bin
export PATH=/bin

for packed in /lib/modules/*/*.xz; do
    [ -e "$packed" ] && unxz "$packed"
done
depmod
for module in virtio_pci 9pnet_virtio 9p overlay; do
    # A newer kernel has some of them built in.
    modprobe "$module" 2>/dev/null
done

mount -t 9p -o ro,version=9p2000.L,cache=loose,msize=512000 machine /machine
cd /machine || exit
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t devtmpfs devtmpfs dev
mkdir dev/pts dev/shm
mount -t devpts devpts dev/pts
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
for folder in tmp var/tmp run dev/shm; do
    mount -t tmpfs tmpfs "$folder"
done
# The folders above the build may be closed to an ordinary user.
mkdir run/build
mount -o bind ".$(cat /build)" run/build
ip link set lo up
cat /max-namespaces >proc/sys/user/max_user_namespaces

# A process in a chroot cannot make a user namespace, so the root itself is switched.
cp /busybox run/
exec switch_root . /run/busybox sh -c "
    /usr/bin/setpriv --reuid 65534 --regid 65534 --clear-groups \
        /usr/bin/env PATH=/usr/bin:/bin TOOLCRIB_TEST_OWN_KERNEL=1 /run/build/$(cat /tests) 2>&1 | /run/busybox cat
    /run/busybox poweroff -f"
